"""A feed as opened in a pane: its place, keeping it up to date, and what counts as read there."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from leat_tui.desk.feeds import END, START, Feed, FeedItem, at_time
from leat_tui.desk.histogram import Histogram, histogram
from leat_tui.desk.reading import first_unread, read_through
from leat_tui.desk.views import View
from leat_tui.errors import UsageError
from leat_tui.model.query import parse_query
from leat_tui.render.message import Look, MessageContext
from leat_tui.ui.background import Latest
from leat_tui.ui.content.context import context_of
from leat_tui.ui.content.loading import buses_of, ready_feed, slow_feed, unsent_in
from leat_tui.ui.content.page import Page
from leat_tui.ui.content.timeline import Timeline

if TYPE_CHECKING:
    from leat_tui.ui.window import Window


class TimelinePage(Page):
    body: Timeline

    def __init__(self, window: "Window", view: View, redraw: Callable[[], None]) -> None:
        super().__init__(window, view, redraw)
        feed = ready_feed(self.hub, view)
        self.body = Timeline(feed or Feed([]), self._context, dated=view.kind != "inbox")
        self.terms: tuple[str, ...] = ()
        # Whether having been on screen here counts as read. Looking something up doesn't.
        self.consumes = view.kind == "conversation"
        self.histogram: Histogram | None = None
        self._histogram_job, self._histogram_time = Latest(self.hub.post, self._remark_on), 0.0
        self._files = self._index_files()
        self._read_to = 0
        self._wanted: dict[str, Any] | None = None
        self._awaits_sync = False
        if view.kind == "search":
            try:
                self.terms = tuple(parse_query(view.subject, window.utc).terms)
            except UsageError as error:
                self.remark = str(error)

    @property
    def busy(self) -> bool:
        return self.job.busy or self._histogram_job.busy

    def _context(self, item: FeedItem) -> MessageContext:
        label = self.window.keys.label
        remedies = f"{label('reply')} retry · {label('edit')} edit · {label('discard')} discard"
        return context_of(item, self.view.kind, len(buses_of(self.hub, self.view)) > 1, remedies)

    def _index_files(self) -> list[tuple[str, str]]:
        return [(bus.session.key, bus.session.index.file) for bus in buses_of(self.hub, self.view)]

    def resize(self, width: int, height: int) -> None:
        window, label = self.window, self.window.keys.label
        roomy = window.roomy or self.view.kind == "inbox"
        routes = self.view.kind != "conversation"
        self.body.look = Look(width - 1, roomy, window.utc, routes, self.terms, label("fold"), label("inspect"))
        self.body.height = height

    def _is_synced(self) -> bool:
        bus = self.hub.buses[self.view.bus]
        return bus.session.index.complete and bool(bus.worker.status.synced)

    def open_at_unread(self, *, only_if_hidden: bool = False) -> None:
        """Again after the first sync, whose backlog would otherwise rush past and count as read."""
        session = self.hub.buses[self.view.bus].session
        self._awaits_sync = not self._is_synced()
        for entry in session.index.each([first_unread(session, self.view.subject) or 0]):
            if only_if_hidden:
                self.body.fill()
                if self.body.first_unread and any(one.item.entry.n == entry.n for one in self.body.shown):
                    return
            self.body.first_unread = key = self.body.feed.key_of(session, entry)
            self.body.go_to(key or END)
            self.body.following = self.body.at_end

    def place(self) -> dict[str, Any]:
        """Where this is scrolled to, in terms that outlive the index."""
        body = self.body
        if self._wanted or body.following or not body.shown or body.shown[0].item.outgoing:
            return self._wanted or {}
        item = body.shown[0].item
        return {"bus": item.session.key, "id": item.entry.record.id, "at": item.entry.at, "line": body.offset}

    def as_setting(self) -> dict[str, Any]:
        return {"place": self.place(), "consumes": self.consumes}

    def take_setting(self, setting: dict[str, Any]) -> None:
        self.cautious, self.consumes = True, self.consumes and bool(setting.get("consumes", True))
        self.restore(setting.get("place", {}))

    def restore(self, place: dict[str, Any]) -> None:
        """Done as soon as there is a feed to do it in."""
        self._wanted = place or None
        self._go_to_wanted()

    def _go_to_wanted(self) -> None:
        body, place = self.body, self._wanted
        if not place or next(body.feed.backward(END), None) is None:
            return
        bus = self.hub.buses.get(str(place.get("bus")))
        entry = bus.session.index.find(str(place["id"])) if bus and place.get("id") else None
        if bus and not entry and not bus.session.index.complete:
            return
        self._wanted = None
        key = body.feed.key_of(bus.session, entry) if bus and entry else None
        if place.get("newest"):
            body.to_bottom()
            body.step(-1)
        elif place.get("select"):
            body.go_to(key or at_time(place.get("at", math.inf)), select=True, lines_above=body.height // 3)
        elif self.view.kind != "inbox":
            body.anchor, body.offset = (key, int(place.get("line", 0))) if key else (at_time(float(place["at"])), 0)
            body.following = False

    def update(self) -> None:
        body, view = self.body, self.view
        if (files := self._index_files()) != self._files:
            # A new index numbers its records anew.
            self._files, self._wanted, self._read_to = files, self.place() or None, 0
            body.selected = body.first_unread = body.marked = self.histogram = None
            body.feed = Feed([])
        if feed := ready_feed(self.hub, view):
            self._use(feed)
        elif self.job.busy:
            self._behind = True
        else:
            sessions = [bus.session for bus in buses_of(self.hub, view)]
            self.job.start(sessions, slow_feed(view, sessions, self.window.utc, body.feed), self._found)

    def _found(self, feed: Feed) -> None:
        self._use(feed)
        self._finished()

    def _use(self, feed: Feed) -> None:
        body = self.body
        body.feed = feed
        feed.set_unsent(unsent_in(self.hub, self.view, feed))
        body.forget_contexts()
        self._go_to_wanted()
        if self._awaits_sync and body.following and self.consumes:
            self.open_at_unread(only_if_hidden=True)
        self._awaits_sync = self._awaits_sync and not self._is_synced()
        if self.view.kind == "inbox":
            # The selection passes to the next item when its own has gone.
            item = next(feed.forward(body.selected or START), None) or next(feed.backward(END), None)
            body.selected = item.key if item else None
            body.fill()
            if item and not any(one.item.key == item.key and one.is_last for one in body.shown):
                body.go_to(item.key, select=True, lines_above=0)

    def stop_consuming(self) -> None:
        """Until End is pressed, or the conversation is opened again."""
        self.consumes, self._read_to = False, 0

    def select_newest(self) -> None:
        self.restore({"select": True, "newest": True})

    def consume(self) -> None:
        """Call when what is on screen is really in front of the user."""
        item, bus = self.body.last_seen, self.hub.buses.get(self.view.bus)
        if not (self.consumes and item and bus and bus.survey.complete) or item.entry.n <= self._read_to:
            return
        session = bus.session
        clashes = [clash for clash in bus.survey.clashes if clash.name == session.name_in(self.view.subject)]
        if clashes and not bus.keeps_name and (self.cautious or clashes[0].live):
            return
        if self.cautious and (first_unread(session, self.view.subject) or math.inf) < self.body.shown[0].item.entry.n:
            return
        self._read_to = item.entry.n
        self.hub.write(session, partial(read_through, session, self.view.subject, item.entry.n))

    def keep_histogram(self) -> None:
        body, known = self.body, self.histogram
        dated = [one.item.entry.at for one in body.shown if not one.item.outgoing]
        if not dated or self.view.kind == "inbox" or self._histogram_job.busy:
            return
        fresh = time.monotonic() - self._histogram_time < 30
        if known and fresh and 0 <= known.bar_of(dated[-1]) < len(known.counts):
            return
        feed, self._histogram_time = Feed(body.feed.sources), time.monotonic()

        def work() -> Histogram | None:
            first, last = next(feed.forward(START), None), next(feed.backward(END), None)
            return histogram(feed, first.entry.at, last.entry.at, dated[-1]) if first and last else None

        def done(found: Histogram | None) -> None:
            self.histogram = found
            if found:
                self.redraw()

        self._histogram_job.start([source.session for source in feed.sources], work, done)
