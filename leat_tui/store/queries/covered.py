"""What a range of marks holds, for a cursor that is about to pass it."""

from leat_tui.store.index import Index, Stream


def last_line_covered(index: Index, stream: int, seq: int) -> int:
    """Where in its lane an Agent Bus cursor stands. After a repeated line, newer mail can have a lower `seq`."""
    sql = (
        "SELECT coalesce(min(line) FILTER (WHERE seq = ?2), min(line) FILTER (WHERE seq > ?2), max(line)) "
        "FROM records WHERE stream = ?1"
    )
    return index.value(sql, stream, seq) or 0


def first_mark_not_covered(index: Index, stream: int, seq: int, after: int, through: int) -> int | None:
    """By an Agent Bus cursor at `seq`."""
    sql = "SELECT min(mark) FROM records WHERE stream = ? AND mark > ? AND mark <= ? AND (seq > ? OR line > ?)"
    mark: int | None = index.value(sql, stream, after, through, seq, last_line_covered(index, stream, seq))
    return mark


def shared_cursor(index: Index, sender: str, reader: str) -> int | None:
    """The `seq` as far as which Agent Bus has delivered."""
    seq: int | None = index.value("SELECT max(high) FROM receipts WHERE sender = ? AND reader = ?", sender, reader)
    return seq


def is_all_elsewhere(index: Index, stream: Stream, low: int, high: int) -> bool:
    """Whether each mark in the range belongs to a record of the lane's other streams."""
    sql = (
        "SELECT count(*) FROM records INDEXED BY by_stream "
        "WHERE stream IN (SELECT id FROM streams WHERE lane = ? AND id != ?) AND mark BETWEEN ? AND ?"
    )
    return bool(index.value(sql, stream.lane, stream.id, low, high) == high - low + 1)
