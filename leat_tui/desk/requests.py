"""Requests that have had no answer."""

from typing import NamedTuple

from leat_tui.model import clock
from leat_tui.model.names import members, nick
from leat_tui.sync.session import Session

_MOST_FOR_A_PAIR = 200


class Unanswered(NamedTuple):
    since: float
    n: int
    sender: str
    to: str
    id: str


def unanswered(session: Session, wait: float) -> list[Unanswered]:
    """DMs that ask something, with no later message back after `wait` seconds. Restarts count as one agent."""
    index = session.index
    pairs: dict[tuple[str, str], list[int]] = {}
    for stream in index.streams():
        if stream.messages and (others := [n for n in members(stream.conversation) if n != stream.sender]):
            pairs.setdefault((nick(stream.sender), nick(others[0])), []).append(stream.id)
    last_message = {
        stream: (n, lane_clock)
        for stream, n, lane_clock in index.rows(
            "SELECT s.id, r.n, r.clock FROM streams s CROSS JOIN records r ON r.n = (SELECT n FROM records "
            "INDEXED BY by_stream WHERE stream = s.id AND type IS NULL ORDER BY mark DESC LIMIT 1)"
        )
    }
    found, cutoff = [], clock.now() - wait
    for (asker, asked), streams in pairs.items():
        answers = [last_message[one] for one in pairs.get((asked, asker), ()) if one in last_message]
        answered_n, answered_at = (max(column) for column in zip((0, -1.0), *answers, strict=True))
        for stream_id in streams:
            if asker == asked or last_message.get(stream_id, (0, 0))[0] < answered_n:
                continue
            # Later by either measure is later: by arrival, or by the two clocks.
            for since, n, sender, to, record_id, alias in index.rows(
                "SELECT min(coalesce(time, at), at), n, sender, recipient, id, alias FROM records INDEXED BY questions "
                "WHERE asks AND stream = ? AND n > ? AND clock > ? ORDER BY n DESC LIMIT ?",
                *(stream_id, answered_n, answered_at, _MOST_FOR_A_PAIR),
            ):
                if since <= cutoff and not _has_reply(session, asked, record_id, alias):
                    found.append(Unanswered(since, n, sender, to, record_id))
    return sorted(found)


def _has_reply(session: Session, asked: str, record_id: str, alias: str | None) -> bool:
    """An explicit reply counts wherever it went, and however wrong its clock."""
    sql = "SELECT sender FROM records INDEXED BY by_parent WHERE parent IS NOT NULL AND parent IN (?, ?)"
    return any(nick(sender) == asked for (sender,) in session.index.rows(sql, record_id, alias))
