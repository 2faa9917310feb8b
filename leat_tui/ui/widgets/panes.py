"""The area that holds the panes."""

from typing import TYPE_CHECKING, Any

from textual.widget import Widget

from leat_tui.desk.views import ALL, FEEDS, REPORTS, View
from leat_tui.ui import layout
from leat_tui.ui.layout import Box, Node, Split
from leat_tui.ui.widgets.pane import Pane

if TYPE_CHECKING:
    from leat_tui.ui.window import Window

MOST_PANES = 8


class Panes(Widget):
    ALLOW_SELECT = False

    def __init__(self, window: "Window", saved: dict[str, Any]) -> None:
        self.window = window
        self.zoomed = self.hidden = False
        self.root: Node = 0
        self._panes = {0: Pane(window, ALL)}
        self._current = 0
        if saved:
            try:
                self._restore(saved)
            except (LookupError, TypeError, ValueError, AttributeError):
                self.root, self._panes, self._current = 0, {0: Pane(window, ALL)}, 0
                window.hub.setup.notices.append("the saved layout could not be read, so it starts afresh")
        super().__init__(*self._panes.values())

    @property
    def current(self) -> Pane:
        return self._panes[self._current]

    @property
    def order(self) -> list[Pane]:
        return [self._panes[number] for number in layout.panes_of(self.root)]

    @property
    def _box(self) -> Box:
        return Box(0, 0, *self.size)

    def _restore(self, saved: dict[str, Any]) -> None:
        root, panes = layout.from_setting(saved["tree"]), {}
        for number in layout.panes_of(root):
            setting = saved["panes"][str(number)]
            view = View(*map(str, setting["view"]))
            known = view.kind in FEEDS + REPORTS and (view.bus in self.window.hub.buses or view.spans_buses)
            pane = panes[number] = Pane(self.window, view if known else ALL)
            pane.page.take_setting(setting if known else {})
        self.root, self._panes, self.zoomed = root, panes, bool(saved.get("zoomed"))
        self._current = saved["current"] if saved["current"] in panes else next(iter(panes))

    def as_setting(self) -> dict[str, Any]:
        panes = {}
        for number, pane in self._panes.items():
            # Evidence is a list of places in one build of the index, so the page that led to it is kept.
            page = next((p for p in reversed([*pane.behind, pane.page]) if p.view.kind != "evidence"), None)
            panes[str(number)] = {"view": list(page.view), **page.as_setting()} if page else {"view": list(ALL)}
        return {"tree": layout.to_setting(self.root), "panes": panes, "current": self._current, "zoomed": self.zoomed}

    def on_resize(self) -> None:
        self.arrange_panes()

    def arrange_panes(self, box: Box | None = None) -> None:
        """A terminal too small for them all shows the focused one, and forgets nothing."""
        box = box or self._box
        if box.width <= 0:
            return
        self.hidden = len(self._panes) > 1 and (self.zoomed or not layout.fits(self.root, box))
        places = {self._current: box} if self.hidden else layout.pane_boxes(self.root, box)
        for number, pane in self._panes.items():
            pane.display = number in places
            if number in places:
                pane.box = place = places[number]
                alone = place == box
                pane.styles.offset = (place.x, place.y)
                pane.styles.width, pane.styles.height = ("100%", "100%") if alone else (place.width, place.height)
                pane.redraw()

    def choose(self, pane: Pane) -> None:
        if pane is not self.current:
            self._current = next(number for number, one in self._panes.items() if one is pane)
            self.arrange_panes()
            self.window.navigated()

    def cycle(self, direction: int) -> None:
        order = self.order
        self.choose(order[(order.index(self.current) + direction) % len(order)])

    def split(self, beside: bool, view: View, like: dict[str, Any] | None = None) -> Pane | None:
        """`like` is another page's setting, to start from."""
        if len(self._panes) >= MOST_PANES:
            self.window.tell(f"There can be {MOST_PANES} panes at most.")
            return None
        number = max(self._panes) + 1
        pane = self._panes[number] = Pane(self.window, view)
        pane.page.take_setting(like or {})
        self.root = layout.replaced(self.root, self._current, Split(beside, 0.5, self._current, number))
        self.zoomed = False
        self.mount(pane)
        self.choose(pane)
        pane.page.update()
        return pane

    def close(self) -> None:
        if len(self._panes) > 1:
            order = layout.panes_of(self.root)
            pane = self._panes.pop(self._current)
            self.root = layout.replaced(self.root, self._current, None)
            place = order.index(self._current)
            self._current, self.zoomed = order[place - 1 if place else 1], False
            pane.page.leave()
            pane.display = False
            pane.remove()
            self.arrange_panes()
            self.window.navigated()

    def grow(self, amount: float) -> None:
        for node, _ in layout.boxes(self.root, self._box):
            if isinstance(node, Split) and self._current in (node.first, node.second):
                layout.set_share(
                    self.root, self._box, node, node.share + amount * (1 if node.first == self._current else -1)
                )
        self.arrange_panes()

    def drag(self, pane: Pane, beside: bool, screen_x: int, screen_y: int) -> None:
        """Move the split that forms this pane's left or top edge."""
        x, y = screen_x - self.region.x, screen_y - self.region.y
        for node, box in list(layout.boxes(self.root, self._box)):
            if isinstance(node, Split) and node.beside == beside and self._current in layout.panes_of(node.second):
                second = node.halves(box)[1]
                if (second.x == pane.box.x) if beside else (second.y == pane.box.y):
                    layout.set_share(
                        self.root, self._box, node, (x - box.x) / box.width if beside else (y - box.y) / box.height
                    )
        self.arrange_panes()
