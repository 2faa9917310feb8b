"""Messages between two names: the newest each way, the questions, and their words."""

from collections.abc import Iterator
from typing import NamedTuple

from leat_tui.store.index import Index

_BATCH = 5000


class Direction(NamedTuple):
    """One stream of DMs, with its newest message and the n of its newest question."""

    stream: int
    sender: str
    to: str
    n: int
    clock: float
    last_question: int | None


class Question(NamedTuple):
    since: float
    n: int
    sender: str
    to: str
    id: str
    # The senders of explicit replies, wherever those went, one to a line.
    repliers: str | None


def directions(index: Index) -> list[Direction]:
    found = index.rows(
        "SELECT s.id, s.sender, r.recipient, r.n, r.clock, "
        "(SELECT max(n) FROM records INDEXED BY questions WHERE asks AND stream = s.id) "
        "FROM streams s CROSS JOIN records r ON r.n = CASE WHEN s.messages = s.records THEN s.last_n ELSE "
        "(SELECT n FROM records INDEXED BY by_stream WHERE stream = s.id AND chat ORDER BY mark DESC LIMIT 1) "
        "END WHERE s.messages AND s.conversation GLOB '@*' AND r.recipient != s.sender ORDER BY s.last_n"
    )
    return list(map(Direction._make, found))


def questions_after(index: Index, stream: int, n: int, clock: float, limit: int) -> list[Question]:
    repliers = (
        "SELECT group_concat(sender, char(10)) FROM records INDEXED BY by_parent "
        "WHERE parent IS NOT NULL AND parent IN (q.id, q.alias)"
    )
    found = index.rows(
        f"SELECT min(coalesce(time, at), at), n, sender, recipient, id, ({repliers}) FROM records q "
        "INDEXED BY questions WHERE asks AND stream = ? AND n > ? AND clock > ? ORDER BY n DESC LIMIT ?",
        *(stream, n, clock, limit),
    )
    return list(map(Question._make, found))


def words_from(index: Index, from_n: int) -> Iterator[tuple[int, float, str, str | None, str]]:
    """(n, time, sender, the recipient or else the author replied to, folded text) of each message."""
    for start in range(from_n, index.last_n + 1, _BATCH):
        yield from index.rows(
            "SELECT r.n, coalesce(r.time, r.at), r.sender, coalesce(r.recipient, CASE WHEN r.parent IS NOT NULL THEN "
            "(SELECT sender FROM records WHERE id = r.parent OR alias = r.parent) END), substr(w.text, 1, 20000) "
            "FROM records r CROSS JOIN words w ON w.n = r.n WHERE r.n >= ? AND r.n < ? AND r.chat ORDER BY r.n",
            *(start, start + _BATCH),
        )
