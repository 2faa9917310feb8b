"""The list of places to go."""

from textual import events
from textual.message import Message

from leat_tui.render.lines import Line
from leat_tui.render.palette import Palette
from leat_tui.ui.content.rows import Rows
from leat_tui.ui.widgets.drawn import Drawn, with_scrollbar

_NARROW = 80


class Sidebar(Drawn):
    backdrop = "surface"

    class Chosen(Message):
        """The row under the cursor was clicked."""

    def __init__(self, palette: Palette, rows: Rows) -> None:
        super().__init__(palette)
        self.rows = rows
        # None leaves it to the terminal's width.
        self.wanted: bool | None = None
        self.columns = 0
        self._has_cursor = False

    def show(self, terminal_width: int, *, has_cursor: bool) -> None:
        self._has_cursor = has_cursor
        self.display = has_cursor or (terminal_width >= _NARROW if self.wanted is None else self.wanted)
        width = min(30, max(20, terminal_width // 5))
        if self.columns != width * self.display:
            self.styles.width, self.columns = width, width * self.display
        self.redraw_if_changed((has_cursor, self.rows.appearance))

    def draw(self) -> list[Line]:
        rows = self.rows
        rows.width, rows.height = max(4, self.size.width - 1), max(1, self.size.height)
        return with_scrollbar(rows.lines(self._has_cursor), rows.width, rows.height, rows.position)

    def on_click(self, event: events.Click) -> None:
        if self.takes_click() and self.rows.click(event.x, event.y):
            self.post_message(self.Chosen())

    def wheel(self, lines: int) -> None:
        self.rows.scroll(lines)
        self.redraw()
