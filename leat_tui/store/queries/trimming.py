"""What a compaction asks of the index."""

import json
from collections.abc import Sequence

from leat_tui.store.database import JSON_LIST, marks
from leat_tui.store.index import Index


def written_by(index: Index, names: Sequence[str]) -> list[int]:
    return index.numbers(f"SELECT n FROM records WHERE sender IN ({marks(names)}) ORDER BY n", *names)


def calling_on(index: Index, names: Sequence[str], also: Sequence[int]) -> list[tuple[int, str]]:
    """(n, sender) of each DM to these names, and of each message in `also`. The newest first."""
    sql = f"SELECT n, sender FROM records WHERE chat AND (recipient IN ({marks(names)}) OR n IN {JSON_LIST})"
    return index.rows(f"{sql} ORDER BY n DESC", *names, json.dumps(list(also)))


def last_written(index: Index) -> dict[str, float]:
    return dict(index.rows("SELECT sender, max(min(coalesce(time, at), at)) FROM records GROUP BY sender"))


def emptied_seqs(index: Index, lane: str) -> list[range]:
    """Runs of `seq` whose lines are still in the lane and hold nothing, which is how `compact` leaves them."""
    found = index.rows(
        "SELECT seq_before + 1, seq FROM (SELECT seq, line, lag(seq, 1, -1) OVER lane AS seq_before, "
        "lag(line, 1, 0) OVER lane AS line_before FROM records "
        "WHERE stream IN (SELECT id FROM streams WHERE lane = ?1) WINDOW lane AS (ORDER BY line)) one "
        "WHERE seq > seq_before + 1 AND one.line - line_before - (SELECT count(*) FROM problems p "
        "WHERE p.lane = ?1 AND p.line BETWEEN line_before AND one.line) >= seq - seq_before",
        lane,
    )
    return [range(*run) for run in found]
