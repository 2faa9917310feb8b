"""How records point to each other: replies, tags, copies and acks."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from leat_tui.store.database import marks
from leat_tui.store.index import Entry, Index


class Link(NamedTuple):
    n: int
    id: str
    alias: str | None
    parent: str | None
    tag: str | None


def links_where(
    index: Index, column: Literal["n", "id", "alias", "parent", "tag"], values: Sequence[object]
) -> list[Link]:
    found = []
    for start in range(0, len(values), 500):
        some = values[start : start + 500]
        found += index.rows(f"SELECT n, id, alias, parent, tag FROM records WHERE {column} IN ({marks(some)})", *some)
    return list(map(Link._make, found))


def id_of(index: Index, either_id: str) -> str:
    """A record's own id, from that or its alias. Empty if there is no such record."""
    return index.value("SELECT id FROM records WHERE id = ?1 OR alias = ?1 ORDER BY +n LIMIT 1", either_id) or ""


def later_copies(index: Index, first: int) -> list[Entry]:
    return index.entries("r.first = ? ORDER BY r.n", first)


def ack_senders(index: Index, record_id: str, alias: str) -> list[str]:
    found = index.rows(
        "SELECT DISTINCT r.sender FROM refs CROSS JOIN records r ON r.n = refs.n "
        "WHERE refs.kind = 'ack' AND refs.target IN (?, ?) AND refs.target != ''",
        *(record_id, alias),
    )
    return [name for (name,) in found]


def message_before(index: Index, conversation: str, n: int) -> Entry | None:
    earlier = "r.conversation = ? AND r.n < ? AND r.chat ORDER BY r.n DESC LIMIT 1"
    found = index.entries(earlier, index.conversation_id(conversation), n, hint="INDEXED BY by_conversation")
    return found[0] if found else None


def busiest_tags(index: Index, from_n: int, fewest: int, limit: int) -> list[tuple[str, int, int]]:
    """(tag, messages, senders) of each."""
    sql = "SELECT tag, count(*), count(DISTINCT sender) FROM records NOT INDEXED WHERE n >= ? AND tag IS NOT NULL"
    return index.rows(f"{sql} GROUP BY 1 HAVING count(*) >= ? ORDER BY 2 DESC, 1 LIMIT ?", from_n, fewest, limit)


def newest_with_tag(index: Index, tag: str, from_n: int, limit: int) -> list[int]:
    return index.numbers("SELECT n FROM records WHERE tag = ? AND n >= ? ORDER BY n DESC LIMIT ?", tag, from_n, limit)
