"""Last-write-wins state. A slot is one author and one key."""

from leat_tui.model.jsontext import whole
from leat_tui.model.names import channel_key
from leat_tui.store.index import Entry, Index

# A message with a key is a thread, and an ack is a receipt.
_IS_STATE = "NOT chat AND other_type != 'ack'"


def collect(index: Index, kind: str = "", chan: str = "") -> list[int]:
    """leat's own rule: for each (from, key) the highest (seq, ts), even across lanes."""
    wanted: dict[str, object] = {}
    if kind:
        wanted["coalesce(other_type, 'message') = ?"] = whole(kind)
    if chan:
        wanted["conversation = ?"] = index.conversation_id(channel_key(chan))
    condition = " AND ".join(wanted) or "1"
    return _latest(index, "sender, coalesce(key, '')", condition, list(wanted.values()), "seq DESC, time DESC, n")


def latest_by_lane(index: Index, at: float | None = None) -> list[int]:
    """The state view: each lane keeps its own slots, so one key in two channels doesn't collide."""
    condition = _IS_STATE + ("" if at is None else " AND coalesce(time, at) <= ?")
    return _latest(index, "sender, coalesce(key, ''), stream", condition, [] if at is None else [at], "mark DESC")


def _latest(index: Index, slot: str, condition: str, values: list[object], order: str) -> list[int]:
    ranked = f"SELECT n, sender, key, row_number() OVER (PARTITION BY {slot} ORDER BY {order}) AS place"
    sql = f"SELECT n FROM ({ranked} FROM records WHERE {condition}) WHERE place = 1 ORDER BY sender, coalesce(key, '')"
    return index.numbers(sql, *values)


def values_of_slot(index: Index, entry: Entry, limit: int, before: int = 2**62) -> list[int]:
    """This record's slot, newest first."""
    return index.numbers(
        f"SELECT n FROM records WHERE stream = (SELECT stream FROM records WHERE n = ?) AND key IS ? AND {_IS_STATE} "
        "AND n < ? ORDER BY mark DESC LIMIT ?",
        *(entry.n, entry.record.key or None, before, limit),
    )


def newest_of(index: Index, sender: str) -> Entry | None:
    found = index.entries(f"r.sender = ? AND {_IS_STATE} ORDER BY r.n DESC LIMIT 1", sender, hint="INDEXED BY states")
    return found[0] if found else None


def written_from(index: Index, n: int, limit: int) -> list[int]:
    """The newest record of each slot that was written from `n` on, newest first."""
    sql = f"SELECT max(n) FROM records NOT INDEXED WHERE n >= ? AND {_IS_STATE} GROUP BY stream, key"
    return index.numbers(f"{sql} ORDER BY 1 DESC LIMIT ?", n, limit)


def newest_times(index: Index, lane: str) -> dict[str, float]:
    """When each key in a lane was last written."""
    sql = "SELECT coalesce(key, ''), max(time) FROM records WHERE stream IN (SELECT id FROM streams WHERE lane = ?)"
    return dict(index.rows(f"{sql} AND {_IS_STATE} AND time IS NOT NULL GROUP BY 1", lane))
