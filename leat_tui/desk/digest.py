"""What happened while I was away."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from leat_tui.desk.inbox import Inbox
from leat_tui.desk.loops import loops
from leat_tui.desk.requests import unanswered
from leat_tui.desk.slots import IS_STATE, differences
from leat_tui.model import clock
from leat_tui.model.names import nick
from leat_tui.model.record import destination
from leat_tui.store.index import Entry
from leat_tui.sync.session import Session

HEADINGS = {
    "inbox": "Awaits you",
    "unanswered": "Unanswered",
    "loop": "Loops",
    "urgent": "Urgent",
    "state": "State changes",
    "appeared": "Appeared",
    "silent": "Fell silent",
    "thread": "Busiest threads",
}
_PRESSING = ("inbox", "unanswered", "loop", "urgent")
_MOST_OF_A_KIND = 1000
_MOST_EVIDENCE = 2000
_LAST_LOOK = "last look"


class Fact(NamedTuple):
    kind: str
    text: str
    # The records behind it.
    evidence: list[int]
    details: dict[str, Any]


def last_look(session: Session) -> float | None:
    looked: float | None = session.state.get(f"{_LAST_LOOK} {session.name}")
    return looked


def note_look(session: Session) -> None:
    session.state.set(f"{_LAST_LOOK} {session.name}", int(clock.now()))


def digest(session: Session, since: float) -> list[Fact]:
    index = session.index
    start = index.first_from(since)
    items = Inbox(session).items()[:_MOST_OF_A_KIND]
    facts = [
        _about("inbox", entry, f"waiting {clock.span(clock.now() - entry.at)}")
        for entry in index.each([i.n for i in items])
    ]
    requests = [
        request
        for request in unanswered(session, session.config.wait)
        # One that ran out of time during the period belongs to it.
        if request.since + session.config.wait >= since and not {request.sender, request.to} & set(session.names)
    ][:_MOST_OF_A_KIND]
    waits = {request.n: clock.now() - request.since for request in requests}
    facts += [_about("unanswered", one, f"no reply for {clock.span(waits[one.n])}") for one in index.each(list(waits))]
    for agents, rounds, numbers in loops(session, start):
        ring = " ⇄ ".join(agents) if len(agents) == 2 else " → ".join([*agents, agents[0]])
        text = f"{ring}: near-identical messages went round {rounds} times"
        facts.append(Fact("loop", text, numbers[-_MOST_EVIDENCE:], {"agents": agents, "rounds": rounds}))
    urgent = index.entries("r.n >= ? AND r.priority = 2 ORDER BY r.n DESC LIMIT ?", start, _MOST_OF_A_KIND)
    facts += [_about("urgent", entry, clock.ago(entry.at)) for entry in urgent]
    return [
        *facts,
        *_state_changes(session, start),
        *_comings_and_goings(session, since, start),
        *_threads(session, start),
    ]


def _about(kind: str, entry: Entry, remark: str) -> Fact:
    record = entry.record
    details = {
        "from": record.sender,
        "to": destination(record),
        "id": record.fields.get("id", record.id),
        "ts": record.ts,
    }
    said = " ".join(record.text[:300].split())
    return Fact(kind, f"{record.sender} → {destination(record)}, {remark}: {said}", [entry.n], details)


def _state_changes(session: Session, start: int) -> Iterator[Fact]:
    index = session.index
    sql = (
        f"SELECT max(n), min(n), stream, key FROM records NOT INDEXED WHERE n >= ? AND {IS_STATE} GROUP BY stream, key"
    )
    for newest, oldest, stream, key in index.rows(f"{sql} ORDER BY 1 DESC LIMIT 200", start):
        earlier = f"r.stream = ? AND r.key IS ? AND r.n < ? AND {IS_STATE} ORDER BY r.mark DESC LIMIT 1"
        before = index.entries(earlier, stream, key, oldest)
        for entry in index.each([newest]):
            record = entry.record
            change = "; ".join(differences(before[0].record.body, record.body)) if before else record.text
            if change:
                text = f"{record.sender} {record.key or record.type}: {' '.join(change[:300].split())}"
                details = {"from": record.sender, "key": record.key, "id": record.id}
                yield Fact("state", text, [*(one.n for one in before), newest], details)


def _comings_and_goings(session: Session, since: float, start: int) -> Iterator[Fact]:
    """Falling silent is writing nothing for twice the wait, even when the whole team did so at once."""
    index = session.index
    spans: dict[str, tuple[int, int, float, str]] = {}
    for name, last_n, last_at in index.rows(
        "SELECT sender, max(last_n), max(last_at) FROM streams WHERE records GROUP BY 1"
    ):
        first_n = index.value("SELECT min(n) FROM records WHERE sender = ?", name)
        known = spans.get(nick(name), (first_n, last_n, last_at, name))
        newest = known if known[1] > last_n else (first_n, last_n, last_at, name)
        spans[nick(name)] = (min(known[0], first_n), newest[1], newest[2], newest[3])
    quiet = 2 * session.config.wait
    others = sorted(span for span in spans.values() if span[3] not in session.names)
    for first_n, _, _, name in others:
        if first_n >= start:
            at = index.value("SELECT at FROM records WHERE n = ?", first_n)
            yield Fact("appeared", f"{name} first wrote {clock.ago(at)}", [first_n], {"agent": name})
    for _, last_n, last_at, name in others:
        if since - quiet <= last_at <= clock.now() - quiet:
            text = f"{name}: nothing for {clock.span(clock.now() - last_at)}"
            yield Fact("silent", text, [last_n], {"agent": name, "last": clock.stamp(last_at)})


def _threads(session: Session, start: int) -> Iterator[Fact]:
    index = session.index
    sql = "SELECT tag, count(*), count(DISTINCT sender) FROM records NOT INDEXED WHERE n >= ? AND tag IS NOT NULL"
    for tag, count, voices in index.rows(f"{sql} GROUP BY 1 HAVING count(*) > 2 ORDER BY 2 DESC, 1 LIMIT 5", start):
        newest = "SELECT n FROM records WHERE tag = ? AND n >= ? ORDER BY n DESC LIMIT ?"
        evidence = sorted(index.numbers(newest, tag, start, _MOST_EVIDENCE))
        yield Fact("thread", f"{tag}: {count:,} messages from {voices}", evidence, {"tag": tag, "messages": count})


def sections(facts: list[Fact], lines: int) -> list[tuple[str, list[Fact], list[Fact]]]:
    """(kind, shown, left out), cut to about `lines` with a share for every kind."""
    groups = {kind: group for kind in HEADINGS if (group := [fact for fact in facts if fact.kind == kind])}
    shares = dict.fromkeys(groups, 1)
    room = lines - 2 * len(groups)
    while room > 0 and (hungry := [kind for kind in groups if shares[kind] < len(groups[kind])]):
        # What needs acting on gets twice the room of what is only news.
        hungry = [kind for kind in hungry if kind in _PRESSING and shares[kind] + 1 < len(groups[kind])] + hungry
        for kind in hungry[:room]:
            shares[kind] += 1
        room -= len(hungry)
    return [(kind, group[: shares[kind]], group[shares[kind] :]) for kind, group in groups.items()]
