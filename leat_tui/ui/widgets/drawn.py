"""The base of our widgets: safe lines in, strips out. No string here is ever parsed as markup."""

from typing import TYPE_CHECKING

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from leat_tui.errors import LeatError
from leat_tui.render.lines import Line, fit

if TYPE_CHECKING:
    from leat_tui.ui.window import Window


class Drawn(Widget):
    ALLOW_SELECT = False
    BACKGROUND = ""

    def __init__(self, window: "Window") -> None:
        super().__init__()
        self.window = window
        self.lines: list[Line] = []

    def draw(self) -> list[Line]:
        raise NotImplementedError

    def redraw(self, *, everything: bool = False) -> None:
        """Only the lines that differ are sent to the terminal."""
        try:
            old, self.lines = self.lines, self.draw()
        except LeatError as error:
            self.window.complain(str(error))
            return
        changed = [y for y in range(max(len(old), len(self.lines))) if old[y : y + 1] != self.lines[y : y + 1]]
        if everything:
            self.refresh()
        elif changed and self.is_mounted:
            self.refresh(Region(0, changed[0], self.size.width, changed[-1] - changed[0] + 1))

    def on_resize(self) -> None:
        self.redraw(everything=True)

    def wheel(self, lines: int) -> None:
        return

    def on_mouse_scroll_up(self) -> None:
        self.wheel(-3)

    def on_mouse_scroll_down(self) -> None:
        self.wheel(3)

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        line = fit(self.lines[y] if y < len(self.lines) else [], width)
        if self.BACKGROUND:
            line = [(text, f"{self.BACKGROUND}+{style}") for text, style in line]
        return Strip(self.window.palette.segments(line), width)


def with_scrollbar(lines: list[Line], width: int, height: int, position: float | None) -> list[Line]:
    """`width` is that of the lines, and the bar takes one cell more."""
    size = max(1, height // 8)
    start = -size if position is None else round(min(1, max(0, position)) * (height - size))
    padded = [fit(line, width) for line in [*lines, *[[]] * (height - len(lines))]]
    return [[*line, ("▐" if start <= y < start + size else " ", "muted")] for y, line in enumerate(padded)]
