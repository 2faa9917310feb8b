"""Last-write-wins state."""

from collections.abc import Iterator
from typing import Any

from leat_tui.model.jsontext import compact, whole
from leat_tui.model.names import channel_key
from leat_tui.store.index import Entry
from leat_tui.sync.session import Session

# A message with a key is a thread, and an ack is a receipt.
IS_STATE = "type IS NOT NULL AND type != 'ack'"


def collect(session: Session, kind: str = "", chan: str = "") -> list[int]:
    """leat's own rule: for each (from, key) the highest (seq, ts), even across lanes."""
    conditions: list[str] = ["1"]
    values: list[object] = []
    if kind:
        conditions.append("type IS NULL" if kind == "message" else "type = ?")
        values += [] if kind == "message" else [whole(kind)]
    if chan:
        conditions.append("conversation = ?")
        values.append(session.index.conversation_id(channel_key(chan)))
    return _latest(session, "sender, coalesce(key, '')", " AND ".join(conditions), values)


def board_of_state(session: Session, at: float | None = None) -> list[int]:
    """The state view: each lane keeps its own slots, so one key in two channels doesn't collide."""
    condition = IS_STATE + ("" if at is None else " AND coalesce(time, at) <= ?")
    return _latest(session, "sender, coalesce(key, ''), stream", condition, [] if at is None else [at], "mark DESC")


def _latest(
    session: Session, slot: str, condition: str, values: list[object], order: str = "seq DESC, time DESC, n"
) -> list[int]:
    ranked = f"SELECT n, sender, key, row_number() OVER (PARTITION BY {slot} ORDER BY {order}) AS place"
    sql = f"SELECT n FROM ({ranked} FROM records WHERE {condition}) WHERE place = 1 ORDER BY sender, coalesce(key, '')"
    return session.index.numbers(sql, *values)


def earlier_values(session: Session, entry: Entry, limit: int) -> list[Entry]:
    """This record's slot, newest first."""
    return session.index.entries(
        f"r.stream = (SELECT stream FROM records WHERE n = ?) AND r.key IS ? AND {IS_STATE} "
        "ORDER BY r.mark DESC LIMIT ?",
        entry.n,
        entry.record.key or None,
        limit,
    )


def differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            inner = f"{path}.{name}" if path else str(name)
            if name not in new:
                yield f"- {inner}: {compact(old[name])}"
            elif name not in old:
                yield f"+ {inner}: {compact(new[name])}"
            else:
                yield from differences(old[name], new[name], inner)
    elif old != new:
        yield f"{path + ': ' if path else ''}{compact(old)} → {compact(new)}"
