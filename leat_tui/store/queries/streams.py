"""Within one stream, by mark: what the cursors point into."""

from typing import NamedTuple

from leat_tui.buses.protocol import Receipt
from leat_tui.store.index import Entry, Index


class Mail(NamedTuple):
    n: int
    mark: int
    line: int
    time: float
    seq: int
    chat: bool
    is_ack: bool


def between(index: Index, stream: int, after: int, through: int) -> list[Mail]:
    sql = (
        "SELECT n, mark, line, coalesce(time, 0), coalesce(seq, 0), chat, other_type IS 'ack' "
        "FROM records WHERE stream = ? AND mark > ? AND mark <= ?"
    )
    return list(map(Mail._make, index.rows(sql, stream, after, through)))


_AFTER = "FROM records INDEXED BY by_stream WHERE stream = ? AND mark > ?"


def count_after(index: Index, stream: int, mark: int, *, only_chat: bool) -> int:
    return index.value(f"SELECT count(*) {_AFTER}" + " AND chat" * only_chat, stream, mark) or 0


def first_message_after(index: Index, stream: int, mark: int) -> int | None:
    n: int | None = index.value(f"SELECT n {_AFTER} AND chat LIMIT 1", stream, mark)
    return n


def seqs_after(index: Index, stream: int, mark: int) -> list[tuple[int, int]]:
    """(n, seq) of each."""
    return index.rows(f"SELECT n, seq {_AFTER}", stream, mark)


def last_mark_through(index: Index, stream: int, after: int, n: int) -> int:
    return index.value(f"SELECT mark {_AFTER} AND n <= ? ORDER BY mark DESC LIMIT 1", stream, after, n) or 0


def marks_past(index: Index, stream: int, after: int, through: int, n: int) -> list[int]:
    """The marks in a range whose records came after record `n`. Only a record that has come back is so placed."""
    return index.numbers(f"SELECT mark {_AFTER} AND mark <= ? AND n > ?", stream, after, through, n)


def first_mark_from(index: Index, stream: int, n: int) -> int:
    return index.value(f"SELECT min(mark) {_AFTER} AND n >= ?", stream, 0, n) or 0


def mark_of_seq(index: Index, stream: int, seq: int, after: int = 0) -> int:
    """The last mark that a cursor at `seq` covers. From the end, so that it costs the backlog and not the history."""
    return index.value(f"SELECT mark {_AFTER} AND seq <= ? ORDER BY mark DESC LIMIT 1", stream, after, seq) or 0


def newest_seqs(index: Index, stream: int, after: int, through: int, limit: int) -> list[int]:
    return index.numbers(f"SELECT seq {_AFTER} AND mark <= ? ORDER BY seq DESC LIMIT ?", stream, after, through, limit)


def holes(index: Index, lane: str) -> list[tuple[int, int]]:
    return index.rows("SELECT low, high FROM holes WHERE lane = ?", lane)


def receipts(index: Index) -> list[Receipt]:
    return list(map(Receipt._make, index.rows("SELECT * FROM receipts")))


def oldest_message(index: Index, lane: str) -> Entry | None:
    found = index.entries("s.lane = ? AND r.chat ORDER BY r.line LIMIT 1", lane)
    return found[0] if found else None
