"""Requests that have had no answer."""

from typing import NamedTuple

from leat_tui.model import clock
from leat_tui.model.names import nick, parties
from leat_tui.sync.session import Session

_MOST_FOR_A_PAIR = 200
# An explicit reply counts wherever it went, and however wrong its clock.
_REPLIERS = (
    "SELECT group_concat(sender, char(10)) FROM records INDEXED BY by_parent "
    "WHERE parent IS NOT NULL AND parent IN (q.id, q.alias)"
)


class Unanswered(NamedTuple):
    since: float
    n: int
    sender: str
    to: str
    id: str


def unanswered(session: Session, wait: float) -> list[Unanswered]:
    """DMs that ask something, with no later message back after `wait` seconds. Restarts count as one agent."""
    index = session.index
    # For each direction of each pair: its newest message, and the streams that hold a question.
    newest: dict[tuple[str, str], tuple[int, float]] = {}
    asking: list[tuple[tuple[str, str], int, int]] = []
    for stream, sender, to, n, lane_clock, last_question in index.rows(
        "SELECT s.id, s.sender, r.recipient, r.n, r.clock, "
        "(SELECT max(n) FROM records INDEXED BY questions WHERE asks AND stream = s.id) "
        "FROM streams s CROSS JOIN records r ON r.n = CASE WHEN s.messages = s.records THEN s.last_n ELSE "
        "(SELECT n FROM records INDEXED BY by_stream WHERE stream = s.id AND type IS NULL ORDER BY mark DESC LIMIT 1) "
        "END WHERE s.messages AND s.conversation GLOB '@*' AND r.recipient != s.sender ORDER BY s.last_n"
    ):
        pair = parties(sender, to)
        before = newest.get(pair)
        newest[pair] = (max(n, before[0]), max(lane_clock, before[1])) if before else (n, lane_clock)
        if last_question:
            asking.append((pair, stream, last_question))
    found, cutoff = [], clock.now() - wait
    for (asker, asked), stream, last_question in asking:
        answered_n, answered_at = newest.get((asked, asker), (0, -1.0))
        if last_question < answered_n:
            continue
        # Later by either measure is later: by arrival, or by the two clocks.
        for since, n, sender, to, record_id, repliers in index.rows(
            f"SELECT min(coalesce(time, at), at), n, sender, recipient, id, ({_REPLIERS}) FROM records q "
            "INDEXED BY questions WHERE asks AND stream = ? AND n > ? AND clock > ? ORDER BY n DESC LIMIT ?",
            *(stream, answered_n, answered_at, _MOST_FOR_A_PAIR),
        ):
            replied = repliers and any(asked in (name, nick(name)) for name in repliers.split("\n"))
            if since <= cutoff and not replied:
                found.append(Unanswered(since, n, sender, to, record_id))
    return sorted(found)
