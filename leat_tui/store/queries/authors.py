"""Who wrote, how much and when."""

from collections.abc import Sequence
from typing import NamedTuple

from leat_tui.store.index import Entry, Index


class Author(NamedTuple):
    name: str
    records: int
    last_n: int
    last_at: float


def authors(index: Index) -> list[Author]:
    sql = "SELECT sender, sum(records), max(last_n), max(last_at) FROM streams WHERE records GROUP BY 1"
    return list(map(Author._make, index.rows(sql)))


def first_record(index: Index, sender: str) -> tuple[int, float]:
    """Its n and its time."""
    return index.rows("SELECT n, at FROM records WHERE sender = ? ORDER BY n LIMIT 1", sender)[0]


def newest_ids(index: Index, sender: str, limit: int) -> list[tuple[str, float]]:
    return index.rows("SELECT id, at FROM records WHERE sender = ? ORDER BY n DESC LIMIT ?", sender, limit)


def newest_words(index: Index, sender: str, limit: int) -> list[Entry]:
    """Its messages and state, but not its acks. Newest first."""
    newest = "r.sender = ? AND r.other_type IS NOT 'ack' ORDER BY r.n DESC LIMIT ?"
    return index.entries(newest, sender, limit, hint="INDEXED BY by_sender")


def counts_between(index: Index, sender: str, edges: Sequence[int]) -> list[int]:
    """How many of its records lie from each of these numbers up to the next."""
    count = "(SELECT count(*) FROM records INDEXED BY by_sender WHERE sender = ?1 AND n >= ?{} AND n < ?{})"
    columns = ", ".join(count.format(at, at + 1) for at in range(2, len(edges) + 1))
    return list(index.rows(f"SELECT {columns}", sender, *edges)[0])


def messages_by_stream(index: Index, from_n: int) -> list[tuple[int, int]]:
    return index.rows("SELECT stream, count(*) FROM records NOT INDEXED WHERE n >= ? AND chat GROUP BY 1", from_n)
