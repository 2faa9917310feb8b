"""What a range of marks holds, for a cursor that is about to pass it."""

from leat_tui.store.index import Index, Stream


def first_mark_past_seq(index: Index, stream: int, seq: int, after: int, through: int) -> int | None:
    sql = "SELECT mark FROM records WHERE stream = ? AND mark > ? AND mark <= ? AND seq > ? ORDER BY mark LIMIT 1"
    mark: int | None = index.value(sql, stream, after, through, seq)
    return mark


def is_all_elsewhere(index: Index, stream: Stream, low: int, high: int) -> bool:
    """Whether each mark in the range belongs to a record of the lane's other streams."""
    sql = (
        "SELECT count(*) FROM records INDEXED BY by_stream "
        "WHERE stream IN (SELECT id FROM streams WHERE lane = ? AND id != ?) AND mark BETWEEN ? AND ?"
    )
    return bool(index.value(sql, stream.lane, stream.id, low, high) == high - low + 1)
