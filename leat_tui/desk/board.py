"""Facts about each agent, and about who talks to whom."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from leat_tui.desk.requests import Unanswered, unanswered
from leat_tui.desk.slots import IS_STATE
from leat_tui.model import clock
from leat_tui.model.names import members, nick
from leat_tui.store.index import Entry, Stream
from leat_tui.sync.session import Session

SPARK_BARS = 12


@dataclass
class Agent:
    name: str
    sent: int = 0
    last: Entry | None = None
    last_n: int = 0
    # Messages in each two hours of the last day, oldest first.
    activity: list[int] = field(default_factory=lambda: [0] * SPARK_BARS)
    state: Entry | None = None
    seen: float | None = None
    listening: bool = False
    # None on a bus with no receipts.
    unreceived: int | None = None
    owes: list[Unanswered] = field(default_factory=list)

    @property
    def role(self) -> str:
        """What its latest state says, or else its name without a number."""
        body = self.state.record.body if self.state else None
        role = body.get("role") if isinstance(body, dict) else None
        return role if isinstance(role, str) else re.sub(r"-\d+$", "", self.name)

    @property
    def active(self) -> float:
        return max(self.last.at if self.last else 0, self.seen or 0)


def agents(session: Session) -> list[Agent]:
    """Most recently active first."""
    index, found = session.index, {}
    for sender, sent, last_n in index.rows(
        "SELECT sender, sum(records), max(last_n) FROM streams WHERE records GROUP BY 1"
    ):
        found[sender] = Agent(sender, sent, last_n=last_n)
    for name, (seen, listening) in index.memo("presence", {}).items():
        agent = found.setdefault(name, Agent(name))
        agent.seen, agent.listening = seen or None, listening
    for entry in index.each([agent.last_n for agent in found.values()]):
        found[entry.record.sender].last = entry
    step = clock.DAY / SPARK_BARS
    edges = [index.first_from(clock.now() - clock.DAY + bar * step) for bar in range(SPARK_BARS)] + [2**62]
    for agent in found.values():
        if agent.last_n >= edges[0]:
            sql = "SELECT count(*) FROM records INDEXED BY by_sender WHERE sender = ? AND n >= ? AND n < ?"
            agent.activity = [index.value(sql, agent.name, low, high) for low, high in pairwise(edges)]
        latest = index.entries(
            f"r.sender = ? AND {IS_STATE} ORDER BY r.n DESC LIMIT 1", agent.name, hint="INDEXED BY states"
        )
        agent.state = latest[0] if latest else None
        agent.unreceived = 0 if session.dialect.can("receipts") else None
    for name, count in _count_unreceived(session).items():
        if name in found:
            found[name].unreceived = count
    newest = {nick(agent.name): agent for agent in sorted(found.values(), key=lambda agent: agent.active)}
    for request in unanswered(session, wait=0):
        if owing := found.get(request.to) or newest.get(nick(request.to)):
            owing.owes.append(request)
    return sorted(found.values(), key=lambda agent: (-agent.active, agent.name))


def unreceived(session: Session, reader: str = "") -> dict[str, list[int]]:
    """The records that each name has been sent and has not received."""
    waiting: dict[str, list[int]] = {}
    for name, stream, mark, got in _backlogs(session, reader):
        sql = "SELECT n, seq FROM records INDEXED BY by_stream WHERE stream = ? AND mark > ?"
        waiting.setdefault(name, []).extend(n for n, seq in session.index.rows(sql, stream.id, mark) if seq not in got)
    return waiting


def _count_unreceived(session: Session) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name, stream, mark, got in _backlogs(session, ""):
        sql = "SELECT count(*) FROM records INDEXED BY by_stream WHERE stream = ? AND mark > ?"
        counts[name] += (session.index.value(sql, stream.id, mark) if mark else stream.records) - len(got)
    return counts


def _backlogs(session: Session, reader: str) -> Iterator[tuple[str, Stream, int, set[int]]]:
    """(addressee, stream, the mark that their cursor is at, each later seq that has a receipt of its own)."""
    index = session.index
    if not session.dialect.can("receipts"):
        return
    cursors: dict[tuple[str, str], int] = {}
    singles: dict[tuple[str, str], set[int]] = {}
    for sender, name, low, high in index.rows("SELECT * FROM receipts"):
        if low:
            singles.setdefault((sender, name), set()).add(low)
        else:
            cursors[sender, name] = high
    # From the end, so that the cost is that of the backlog and not of the history.
    sql = "SELECT mark FROM records INDEXED BY by_stream WHERE stream = ? AND seq <= ? ORDER BY mark DESC LIMIT 1"
    for stream in index.streams():
        for name in members(stream.conversation):
            if name != stream.sender and reader in ("", name):
                high = cursors.get((stream.sender, name))
                mark = (index.value(sql, stream.id, high) or 0) if high else 0
                if mark < stream.last_mark:
                    yield name, stream, mark, singles.get((stream.sender, name), set())


def traffic(session: Session, since: float | None) -> dict[tuple[str, str], int]:
    """Messages in each conversation by each of its senders."""
    index = session.index
    streams = {stream.id: stream for stream in index.streams() if stream.conversation}
    if since is None:
        counts = [(stream.id, stream.messages) for stream in streams.values()]
    else:
        sql = "SELECT stream, count(*) FROM records NOT INDEXED WHERE n >= ? AND type IS NULL GROUP BY 1"
        counts = [(stream, count) for stream, count in index.rows(sql, index.first_from(since))]
    found: dict[tuple[str, str], int] = {}
    for number, count in counts:
        if count and (stream := streams.get(number)):
            key = (stream.sender, stream.conversation)
            found[key] = found.get(key, 0) + count
    return found


def recently_active(session: Session, within: float) -> list[str]:
    """The newest restart of each agent that has written, or been seen, lately."""
    active: dict[str, float] = dict(
        session.index.rows("SELECT sender, max(last_at) FROM streams WHERE records GROUP BY 1")
    )
    for name, (seen, _) in session.index.memo("presence", {}).items():
        active[name] = max(active.get(name, 0), seen)
    recent = sorted((at, name) for name, at in active.items() if at >= clock.now() - within)
    return sorted({nick(name): name for _, name in recent if name not in session.names}.values())
