"""Messages to, from or about my names."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from leat_tui.model.record import URGENT
from leat_tui.store.database import JSON_LIST, marks
from leat_tui.store.index import Index


class Message(NamedTuple):
    n: int
    fingerprint: int
    sender: str
    to: str
    id: str
    alias: str
    parent: str
    priority: int
    since: float
    # Like `since`, but it never falls within a lane.
    clock: float
    # For a later copy of a message sent to several, the n of the first.
    first: int | None


def messages(index: Index, streams: list[int], mentioned: Sequence[str], after: int, through: int) -> list[Message]:
    """Those in these streams, and those anywhere that mention one of these names."""
    mentioning = f"SELECT n FROM refs WHERE kind = 'mention' AND target IN ({marks(mentioned)}) AND n > ?"
    in_streams = f"SELECT n FROM records INDEXED BY by_stream WHERE stream IN {JSON_LIST} AND n > ?"
    found = index.rows(
        "SELECT n, fingerprint, sender, coalesce(recipient, ''), id, coalesce(alias, ''), coalesce(parent, ''), "
        "priority, min(coalesce(time, at), at), min(clock, at), first "
        f"FROM records WHERE n IN ({mentioning} UNION {in_streams}) AND n <= ? AND chat ORDER BY n",
        *(*mentioned, after, json.dumps(streams), after, through),
    )
    return list(map(Message._make, found))


def has_copy_to(index: Index, first: int, names: Sequence[str]) -> bool:
    return bool(index.value(f"SELECT 1 FROM records WHERE first = ? AND recipient IN ({marks(names)})", first, *names))


def newest_mentions(index: Index, name: str, limit: int) -> list[tuple[int, str, str, str, int]]:
    """(stream, conversation, lane, sender, mark) of each."""
    return index.rows(
        "SELECT s.id, s.conversation, s.lane, s.sender, r.mark FROM refs CROSS JOIN records r ON r.n = refs.n "
        "CROSS JOIN streams s ON s.id = r.stream WHERE kind = 'mention' AND target = ? ORDER BY refs.n DESC LIMIT ?",
        *(name, limit),
    )


def urgent_from(index: Index, n: int, limit: int) -> list[int]:
    """Newest first."""
    sql = "SELECT n FROM records WHERE n >= ? AND priority = ? ORDER BY n DESC LIMIT ?"
    return index.numbers(sql, n, URGENT, limit)
