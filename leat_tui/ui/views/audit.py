"""What the history of a bus shows of edits, removals and forgeries."""

from collections.abc import Iterable, Iterator
from typing import Any

from leat_tui.render.lines import wrap
from leat_tui.render.safe import safe_line
from leat_tui.ui.content.rows import Row, guarded_rows, heading
from leat_tui.ui.views.page import Text
from leat_tui.ui.views.report_page import GitHistoryPage

_MOST_ROWS = 5000


class AuditPage(GitHistoryPage):
    heading = "Audit"
    task = "audit"

    def rows_from(self, results: Iterable[dict[str, Any]]) -> Iterator[Row]:
        found = list(results)
        for level, title, style in (("finding", "FINDINGS", "error+bold"), ("note", "NOTES", "muted+bold")):
            rows = [row for row in found if row["level"] == level]
            if rows:
                yield heading(title, f"{len(rows):,} ")
            elif level == "finding":
                yield Row([("✓ Clean: no edits, removals, forgeries, gaps, repeats or damage.", "success")])
            for row in rows[:_MOST_ROWS]:
                yield from guarded_rows(self._finding_rows(row, style))

    def _finding_rows(self, row: dict[str, Any], style: str) -> Iterator[Row]:
        place = safe_line(row["lane"]) + (f":{row['line']}" if row["line"] else "")
        text = f"{row['kind']}: {row['detail']}\n\ncommit {row['commit']}\nrecord {row['id'] or 'none'}"
        line = [(f"{row['kind']:<12}", style), (row["commit"][:8] + " ", "code"), (place, "text")]
        yield Row(line, Text(place, text))
        yield from map(Row, wrap([("    " + safe_line(row["detail"], 400), "muted")], self.body.width - 2, 4))
