"""The list of places to go."""

from typing import TYPE_CHECKING

from textual import events

from leat_tui.desk.views import Link
from leat_tui.render.lines import Line
from leat_tui.ui.content.rows import Rows
from leat_tui.ui.content.sidebar import Fold, Listing
from leat_tui.ui.widgets.drawn import Drawn, with_scrollbar

if TYPE_CHECKING:
    from leat_tui.ui.window import Window

_NARROW = 80


class Sidebar(Drawn):
    BACKGROUND = "surface"

    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self.rows = Rows()
        # None leaves it to the terminal's width.
        self.wanted: bool | None = None
        self.columns = 0
        self._opened: set[str] = set()

    def fit_to(self, columns: int) -> None:
        self.display = self.window.mode == "sidebar" or (columns >= _NARROW if self.wanted is None else self.wanted)
        self.styles.width = width = min(30, max(20, columns // 5))
        self.columns = width * self.display

    def rebuild(self) -> None:
        self.rows.replace(Listing(self.window.hub, self.window.panes.current.view, self._opened).rows())
        self.redraw()

    def draw(self) -> list[Line]:
        rows = self.rows
        rows.width, rows.height = max(4, self.size.width - 1), max(1, self.size.height)
        return with_scrollbar(rows.lines(self.window.mode == "sidebar"), rows.width, rows.height, rows.position)

    def open_chosen(self) -> None:
        value = self.rows.value
        if isinstance(value, Fold):
            self._opened ^= {value.name}
            self.rebuild()
        elif value:
            self.window.go(Link(value))

    def on_click(self, event: events.Click) -> None:
        if self.window.clicked_outside_dialog() and self.rows.click(event.x, event.y):
            self.open_chosen()

    def wheel(self, lines: int) -> None:
        self.rows.scroll(lines)
        self.redraw()
