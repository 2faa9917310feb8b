"""Rows for the two views that need the whole git history, which a child process walks."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from leat_tui.desk.views import Link, View
from leat_tui.render.lines import wrap
from leat_tui.render.safe import gist, safe_line
from leat_tui.ui.content.reports import Order, Reading
from leat_tui.ui.content.rows import Row, heading

_MOST_ROWS = 5000


def history_rows(order: Order, results: Iterable[dict[str, Any]]) -> Iterator[Row]:
    newest: deque[Row] = deque(maxlen=_MOST_ROWS)
    total = 0
    for total, row in enumerate(results, 1):  # noqa: B007 - counted for the heading
        line = [(row["commit"][:8] + " ", "code"), (row["commit_time"].replace("T", " ") + " ", "muted")]
        line += [(safe_line(row["commit_author"], 20) + "  ", "text+bold")]
        line += [("(removed) ", "error")] * row["removed"] + [(gist(row["text"]), "text")]
        link = Link(View("lane", order.view.bus, row["from"]), str(row["id"]))
        newest.append(Row(line, Reading(f"Commit {row['commit']}", row["text"]) if row["removed"] else link))
    if total > _MOST_ROWS:
        yield heading(f"The newest {_MOST_ROWS:,} of {total:,}. `leat-tui history` prints them all.")
    yield from newest


def audit_rows(order: Order, results: Iterable[dict[str, Any]]) -> Iterator[Row]:
    found = list(results)
    for level, title, style in (("finding", "FINDINGS", "error+bold"), ("note", "NOTES", "muted+bold")):
        rows = [row for row in found if row["level"] == level]
        if rows:
            yield heading(title, f"{len(rows):,} ")
        elif level == "finding":
            yield Row([("✓ Clean: no edits, removals, forgeries, gaps, repeats or damage.", "success")])
        for row in rows[:_MOST_ROWS]:
            place = safe_line(row["lane"]) + (f":{row['line']}" if row["line"] else "")
            text = f"{row['kind']}: {row['detail']}\n\ncommit {row['commit']}\nrecord {row['id'] or 'none'}"
            line = [(f"{row['kind']:<12}", style), (row["commit"][:8] + " ", "code"), (place, "text")]
            yield Row(line, Reading(place, text))
            yield from map(Row, wrap([("    " + safe_line(row["detail"], 400), "muted")], order.width - 2, 4))
