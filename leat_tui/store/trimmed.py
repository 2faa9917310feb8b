"""What is remembered of messages that left the bus in a compaction, so that what they answered stays answered."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from leat_tui.store.database import marks
from leat_tui.store.state import State


class Trimmed(NamedTuple):
    sender: str
    id: str
    to: str
    parent: str
    time: float


def keep_trimmed(state: State, messages: Iterable[Trimmed], my_names: Collection[str]) -> None:
    """All of mine. Of an agent's, the newest to each name is enough to show that it answered."""
    kept = {
        (one.sender, one.id if one.sender in my_names else f"to {one.to}"): one
        for one in sorted(messages, key=lambda one: one.time)
        if one.to or (one.parent and one.sender in my_names)
    }
    if kept:
        with state.transaction() as db:
            db.executemany(
                "INSERT INTO trimmed VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET time = max(time, excluded.time)",
                [(*key, *one[2:]) for key, one in kept.items()],
            )


def trimmed_from(state: State, senders: tuple[str, ...]) -> list[Trimmed]:
    found = state.rows(f"SELECT * FROM trimmed WHERE sender IN ({marks(senders)}) ORDER BY time", *senders)
    return list(map(Trimmed._make, found))


def newest_trimmed(state: State) -> list[tuple[str, str, float]]:
    """(sender, recipient, time) for each pair."""
    return state.rows("SELECT sender, recipient, max(time) FROM trimmed WHERE recipient != '' GROUP BY 1, 2")


def count_trimmed(state: State) -> int:
    return state.value("SELECT count(*) FROM trimmed") or 0


def names_that_read(state: State) -> list[str]:
    """The names whose cursors are in this home, and whose unread mail a compaction can therefore see."""
    return [name for (name,) in state.rows("SELECT name FROM cursors UNION SELECT name FROM subscriptions")]
