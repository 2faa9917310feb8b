"""Holds, agents' status and acks."""

from leat_tui.model.names import channel_key
from leat_tui.model.steering import HOLD_TAG, RELEASE_TAG, STATUS_CHANNEL
from leat_tui.store.index import Entry, Index


def holds_and_releases(index: Index, sender: str, to: str) -> list[Entry]:
    """The newest few messages with either tag, newest first."""
    where = "r.tag IS NOT NULL AND r.tag IN (?, ?) AND r.sender = ? AND r.recipient = ? ORDER BY r.mark DESC LIMIT 50"
    return index.entries(where, HOLD_TAG, RELEASE_TAG, sender, to, hint="INDEXED BY by_tag")


def names_steered(index: Index, sender: str) -> list[str]:
    sql = "SELECT DISTINCT recipient FROM records INDEXED BY by_tag WHERE tag = ? AND sender = ? AND recipient NOT NULL"
    return [name for (name,) in index.rows(sql, HOLD_TAG, sender)]


def newest_statuses(index: Index) -> list[Entry]:
    return list(index.each([stream.last_n for stream in index.streams(channel_key(STATUS_CHANNEL))]))


def messages_written(index: Index, sender: str) -> int:
    return index.value("SELECT sum(messages) FROM streams WHERE sender = ?", sender) or 0


def all_acks(index: Index) -> dict[str, list[str]]:
    """Who has acknowledged each id."""
    found: dict[str, list[str]] = {}
    sql = "SELECT target, r.sender FROM refs CROSS JOIN records r ON r.n = refs.n WHERE refs.kind = 'ack'"
    for target, sender in index.rows(sql):
        found.setdefault(target, []).append(sender)
    return found
