"""A report as opened in a pane."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from leat_tui.desk.views import View
from leat_tui.ui.content.loading import buses_of
from leat_tui.ui.content.page import Page
from leat_tui.ui.content.rows import Row, Rows

if TYPE_CHECKING:
    from leat_tui.ui.window import Window

# Reports that cost more than a moment are built once, when they are opened.
_LIVE_REPORTS = ("board", "graph", "state", "slot", "problems", "outbox")


class ReportPage(Page):
    body: Rows

    def __init__(self, window: "Window", view: View, redraw: Callable[[], None]) -> None:
        super().__init__(window, view, redraw)
        self.body, self._built = Rows(), False

    def resize(self, width: int, height: int) -> None:
        reflow = self._built and width != self.body.width and self.view.kind not in ("history", "audit")
        self.body.width, self.body.height = width, height
        if reflow:
            self._built = False
            self.update()

    def update(self) -> None:
        from leat_tui.ui.content import past, reports

        view, body = self.view, self.body
        if self.job.busy:
            self._behind = True
            return
        if self._built and view.kind not in _LIVE_REPORTS:
            return
        sessions = [bus.session for bus in buses_of(self.hub, view)]
        order = reports.Order(view, sessions, body.width, body.height, self.window.utc, self.hub.notices)
        if view.kind in reports.BUILDERS:
            self.job.start(sessions, lambda: list(reports.BUILDERS[view.kind](order)), self._show)
            return
        from leat_tui.sync.child import Child

        self.remark = "Fetching the history…"
        child, rows = Child(sessions[0], view.kind, view.subject), past.audit_rows
        if view.kind == "history":
            rows = past.history_rows

        def progress(text: str) -> None:
            self.hub.post(partial(self._remark_on, text))

        self.job.start([], lambda: list(rows(order, child.results(progress))), self._show, on_cancel=child.stop)

    def _show(self, rows: list[Row]) -> None:
        first = not self.body.rows
        self.body.replace(rows)
        self._built = all(bus.session.index.complete for bus in buses_of(self.hub, self.view))
        if first and self.view.kind == "history":
            self.body.to_bottom()
        self._finished()
