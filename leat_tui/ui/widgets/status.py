"""The status line, and above it whatever needs saying: failures, warnings and offers."""

from typing import NamedTuple

from textual import events

from leat_tui.render.lines import Line, spread, width_of, wrap
from leat_tui.render.palette import Palette
from leat_tui.render.safe import safe_line
from leat_tui.ui.keys import Keys
from leat_tui.ui.widgets.drawn import Drawn
from leat_tui.ui.widgets.messages import ActionRequested

_MOST_BANNER_LINES = 5
_HINTS = {"help": "help", "palette": "menu", "switcher": "go to"}


class StatusText(NamedTuple):
    facts: Line
    banners: list[Line]
    # The remark takes the place of the facts for a moment. The offer stays until it is taken or dismissed.
    remark: str = ""
    offer: str = ""
    # About an answer that is about to be sent. It outranks the remark, and a click on it takes the answer back.
    countdown: str = ""
    # A running loop, and the keys for it.
    loop: tuple[str, str] = ("", "")


class StatusBar(Drawn):
    backdrop = "surface"

    def __init__(self, palette: Palette, keys: Keys) -> None:
        super().__init__(palette)
        self._keys, self._text = keys, StatusText([], [])
        self._links: list[tuple[int, str]] = []

    def show(self, text: StatusText) -> None:
        self._text = text
        self.redraw_if_changed(text)

    def draw(self) -> list[Line]:
        width, text = max(20, self.size.width), self._text
        banners = [*text.banners, *([[(f" ◆ {text.offer}", "accent+bold")]] if text.offer else [])]
        above = [line for banner in banners for line in wrap(banner, width - 1, 3)[:3]]
        words, keys = text.loop
        loop = [spread([(f" ↻ {words}", "error+bold")], [(f" {keys} ", "accent")], width)] if words else []
        lines = [*loop, *above[:_MOST_BANNER_LINES], self._line(width)]
        if len(lines) != len(self.lines):
            self.styles.height = len(lines)
        return lines

    def _line(self, width: int) -> Line:
        left = [(f" {safe_line(self._text.remark)}", "success+bold")] if self._text.remark else self._text.facts
        right: Line = []
        self._links = []
        if self._text.countdown:
            self._links = [(0, "undo")]
            return spread([(f" {self._text.countdown}", "warning+bold")], right, width)
        for action, words in _HINTS.items():
            hint = [(f" {self._keys.label(action)}", "accent"), (f" {words} ", "muted")]
            if not right or width_of([*left, *hint, *right]) < width:
                right = hint + right
                self._links.append((width - width_of(right), action))
        return spread(left, right, width)

    def on_click(self, event: events.Click) -> None:
        if not self.takes_click():
            return
        if event.y == 0 and self._text.loop[0]:
            action = "board"
        elif event.y < len(self.lines) - 1:
            action = "digest" if self._text.offer and event.y == len(self.lines) - 2 else "sync_now"
        else:
            action = next((action for start, action in self._links if event.x >= start), "problems")
        self.post_message(ActionRequested(action))
