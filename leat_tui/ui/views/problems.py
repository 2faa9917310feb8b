"""Past notices, and the lines of a bus that were skipped."""

from collections.abc import Iterator

from leat_tui.model import clock
from leat_tui.render.lines import wrap
from leat_tui.render.safe import gist, safe_line
from leat_tui.store.busstore import BusStore
from leat_tui.store.index import Problem
from leat_tui.ui.content.rows import Row, guarded_rows, heading
from leat_tui.ui.views.page import Text
from leat_tui.ui.views.report_page import MOST_ROWS, ReportPage


class ProblemsPage(ReportPage):
    heading = "Skipped lines and notices"
    empty_text = "Nothing has been skipped."

    def rows(self, stores: list[BusStore]) -> Iterator[Row]:
        if notices := list(self.inputs.notices):
            yield heading("NOTICES")
        for at, text in reversed(notices):
            line = [(f"{clock.shown(at, self.inputs.utc):%H:%M} ", "muted"), (gist(text), "text")]
            yield Row(line, Text("Notice", text))
        yield from super().rows(stores)

    def rows_of(self, store: BusStore) -> Iterator[Row]:
        for reason, count in store.index.facts.ignored.items():
            yield from map(Row, wrap([(f"{count} comments ignored: {reason}", "warning")], self.body.width - 2, 2))
        if problems := store.index.problems(MOST_ROWS):
            yield heading("SKIPPED LINES", f"{sum(store.index.problem_counts().values()):,} ")
        for problem in problems:
            yield from guarded_rows(_problem_rows(problem))


def _problem_rows(problem: Problem) -> Iterator[Row]:
    lane, number, kind, reason, excerpt = problem
    line = [(f"{kind:<8}", "error"), (f"{safe_line(lane)}:{number}  ", "text"), (gist(reason), "muted")]
    yield Row(line, Text(f"{lane}, line {number}", f"{kind}: {reason}\n\n{excerpt.decode('utf-8', 'replace')}"))
