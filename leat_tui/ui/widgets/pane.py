"""One pane: a header, and the page that it has open."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual import events

from leat_tui.desk.feeds import END, MOST_COUNTED, START, at_time
from leat_tui.desk.views import FEEDS, View
from leat_tui.render.lines import Line, spread, styled, width_of, wrap
from leat_tui.render.plain import sparkline
from leat_tui.render.safe import gist, safe, safe_line
from leat_tui.ui.content.loading import buses_of
from leat_tui.ui.content.page import Page
from leat_tui.ui.content.report_page import ReportPage
from leat_tui.ui.content.timeline import Timeline
from leat_tui.ui.content.timeline_page import TimelinePage
from leat_tui.ui.content.titles import EMPTY, title_of
from leat_tui.ui.layout import Box
from leat_tui.ui.widgets.drawn import Drawn, with_scrollbar

if TYPE_CHECKING:
    from leat_tui.ui.window import Window

_MOST_REMEMBERED = 30
_BUTTONS = {"◫": "split_beside", "⊟": "split_below", "□": "zoom", "×": "close_pane"}


def page_for(window: "Window", view: View, redraw: Callable[[], None]) -> Page:
    return (TimelinePage if view.kind in FEEDS else ReportPage)(window, view, redraw)


class Pane(Drawn):
    def __init__(self, window: "Window", view: View) -> None:
        super().__init__(window)
        self.box = Box(0, 0, 80, 20)
        self.page: Page = page_for(window, view, self.redraw)
        self.behind: list[Page] = []
        self.ahead: list[Page] = []
        self._dragging = ""
        self._pressed_at = (0, 0)
        # The first cell of the histogram, and of the buttons.
        self._bars_at = self._buttons_at = 0

    @property
    def view(self) -> View:
        return self.page.view

    @property
    def timeline(self) -> Timeline | None:
        return self.page.body if isinstance(self.page, TimelinePage) else None

    @property
    def _edge(self) -> int:
        return int(self.box.x > 0)

    def open(self, view: View, *, instead: bool = False) -> Page:
        """`instead` leaves no step to go back to, as when a search is being typed."""
        if not instead:
            self.behind, self.ahead = [*self.behind[-_MOST_REMEMBERED:], self.page], []
        self.turn_to(page_for(self.window, view, self.redraw))
        return self.page

    def retrace(self, direction: int) -> None:
        source, sink = (self.behind, self.ahead) if direction < 0 else (self.ahead, self.behind)
        source[:] = [page for page in source if not page.view.bus or page.view.bus in self.window.hub.buses]
        if source:
            sink.append(self.page)
            self.turn_to(source.pop())
            self.page.cautious = True

    def turn_to(self, page: Page) -> None:
        self.page.leave()
        self.page = page
        self.fit_page()
        page.update()

    def fit_page(self) -> None:
        self.page.resize(self.box.width - self._edge - 1, max(1, self.box.height - 1))

    def draw(self) -> list[Line]:
        page, window = self.page, self.window
        if self not in window.panes.order:
            return []  # Closed, with a resize or a worker's answer still on its way.
        width, height = self.box.width - self._edge, max(1, self.box.height - 1)
        self.fit_page()
        if isinstance(page, TimelinePage):
            page.body.fill()
            if window.started and self.display:
                page.keep_histogram()
                if window.is_watched:
                    page.consume()
        body = page.body.lines() or self._placeholder(width - 1)
        lines = [self._header(width), *with_scrollbar(body, width - 1, height, page.body.position)]
        return [[("│", "muted"), *line] for line in lines] if self._edge else lines

    def _placeholder(self, width: int) -> list[Line]:
        page, statuses = self.page, [bus.worker.status for bus in buses_of(self.window.hub, self.view)]
        unread = [bus for bus in buses_of(self.window.hub, self.view) if not bus.session.index.file]
        if page.remark or page.job.busy:
            text = page.remark or "…"
        elif unread:
            failure = next((status.failure for status in statuses if status.failure), "")
            text = (
                failure or f"Opening the bus… {next((status.progress for status in statuses if status.progress), '')}"
            )
        elif self.view.kind == "search" and not self.view.subject.strip():
            text = 'Type to search. Filters: from: to: in:#chan tag: type: is:unread before: after: "a phrase"'
        else:
            text = EMPTY.get(self.view.kind, "Nothing here yet.") if statuses else "No bus is open."
        return [[], *wrap([("  " + safe(text).expandtabs(4), "muted")], width, 2)]

    def _header(self, width: int) -> Line:
        window, page, timeline = self.window, self.page, self.timeline
        focused = window.panes.current is self
        title, detail = title_of(window.hub, self.view, window.utc)
        left: Line = [
            ("▶ " if focused else "  ", "accent"),
            (safe_line(title, 200), "accent+bold" if focused else "text"),
        ]
        notes: Line = []
        if timeline and self.view.kind in ("search", "inbox", "thread", "evidence"):
            left.append((" …" if page.job.busy else f" ({timeline.feed.count(START, END):,})", "text"))
        if isinstance(page, TimelinePage) and self.view.kind == "conversation":
            tally = window.hub.buses[self.view.bus].survey.conversations.get(self.view.subject)
            if tally and tally.unread and (page.cautious or not page.consumes):
                notes.append((f" {tally.unread:,} unread ", "muted"))
        if timeline and (new := timeline.new_count):
            notes.append((f" ↓ {new:,}{'+' * (new >= MOST_COUNTED)} new ", "warning+bold"))
        if window.panes.hidden:
            notes.append((f" pane {window.panes.order.index(self) + 1}/{len(window.panes.order)} ", "muted"))
        left.append((f"  {gist(detail, 400)}", "muted"))
        buttons: Line = [(" " + " ".join(_BUTTONS) + " ", "muted")] if width >= 40 else []
        # A topic matters more than the histogram.
        room = width - width_of([*left[:-1], *notes, *buttons]) - min(len(detail), 40)
        bars = self._bars() if room >= 27 else []
        self._buttons_at = width - width_of(buttons)
        self._bars_at = self._buttons_at - width_of(bars)
        return [(text, f"surface+{style}") for text, style in spread(left, [*notes, *bars, *buttons], width)]

    def _bars(self) -> Line:
        page = self.page
        if not (isinstance(page, TimelinePage) and page.histogram and page.body.shown):
            return []
        bars, here = sparkline(page.histogram.counts), page.histogram.bar_of(page.body.shown[-1].item.entry.at)
        if not 0 <= here < len(bars):
            return [(bars, "muted")]
        return [(bars[:here], "muted"), *styled([(bars[here], "accent")], "underline"), (bars[here + 1 :], "muted")]

    def moved(self) -> None:
        """The user has moved in this pane, so what they now see there is read."""
        self.page.cautious = False
        self.redraw()
        self.window.aim()

    def wheel(self, lines: int) -> None:
        if not self.window.dialog.is_open:
            self.page.body.scroll(lines)
            self.moved()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if not self.window.clicked_outside_dialog():
            return
        self.window.panes.choose(self)
        self.window.set_mode("view")
        self._pressed_at = (event.x, event.y)
        if event.y == 0 or event.x < self._edge:
            self._dragging = "top" if event.y == 0 else "side"
        else:
            self._dragging = "bar" if event.x == self.box.width - 1 else "text"
        if self.timeline:
            self.timeline.marked = None
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if not self._dragging or (event.x, event.y) == self._pressed_at:
            return
        timeline = self.timeline
        if self._dragging in ("top", "side"):
            self._pressed_at = (-1, -1)
            self.window.panes.drag(self, self._dragging == "side", event.screen_x, event.screen_y)
        elif self._dragging == "bar":
            self._seek(event.y)
        elif timeline and timeline.shown:
            x, y = self._pressed_at
            start = timeline.marked[0] if timeline.marked else timeline.spot_at(x - self._edge, y - 1)
            if not 0 < event.y < self.box.height:
                timeline.scroll(1 if event.y > 0 else -1)
            timeline.marked, timeline.following = (
                (start, timeline.spot_at(event.x - self._edge + 1, event.y - 1)),
                False,
            )
            self.redraw()

    def on_mouse_up(self) -> None:
        self._dragging = ""
        self.release_mouse()
        if self.timeline and (text := self.timeline.marked_text()):
            self.timeline.following = self.timeline.at_end and self.view.kind != "inbox"
            self.window.copy(text)

    def _seek(self, y: int) -> None:
        self.page.body.seek((y - 1) / max(1, self.box.height - 2))
        self.moved()

    def on_click(self, event: events.Click) -> None:
        if (event.x, event.y) != self._pressed_at:
            return
        x, y, body = event.x - self._edge, event.y - 1, self.page.body
        if y < 0:
            self._click_header(x)
        elif event.x == self.box.width - 1:
            self._seek(event.y)
        elif isinstance(body, Timeline):
            self._click_message(body, x, y, event.chain)
        elif body.click(x, y):
            self.window.act("open")

    def _click_header(self, x: int) -> None:
        page, timeline = self.page, self.timeline
        if x > self._buttons_at:
            self.window.act(list(_BUTTONS.values())[min(3, (x - self._buttons_at - 1) // 2)])
        elif isinstance(page, TimelinePage) and page.histogram and self._bars_at <= x < self._buttons_at:
            page.consumes = False
            page.body.go_to(at_time(page.histogram.time_of(x - self._bars_at)), select=True)
            self.moved()
        elif timeline and timeline.new_count:
            self.window.act("bottom")

    def _click_message(self, timeline: Timeline, x: int, y: int, clicks: int) -> None:
        if y >= len(timeline.shown):
            return
        shown = timeline.shown[y]
        timeline.selected, timeline.following = shown.item.key, timeline.following and timeline.at_end
        if clicks == 2:
            key, at = timeline.spot_at(x, y)
            for word in re.finditer(r"\S+", shown.block.text):
                if word.start() <= at < word.end():
                    timeline.marked = ((key, word.start()), (key, word.end()))
                    self.window.copy(word[0])
        self.moved()
        if shown.row.role in ("parent", "fold"):
            self.window.act(shown.row.role)
