"""What happened while I was away."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from leat_tui.desk.inbox import Inbox
from leat_tui.desk.loops import loops
from leat_tui.desk.requests import unanswered
from leat_tui.desk.slots import differences
from leat_tui.model import clock
from leat_tui.model.names import nick
from leat_tui.model.record import destination
from leat_tui.store.busstore import BusStore
from leat_tui.store.index import Entry
from leat_tui.store.queries import authors, links, mine, slots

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


def last_look(store: BusStore) -> float | None:
    looked: float | None = store.state.get(f"{_LAST_LOOK} {store.name}")
    return looked


def note_look(store: BusStore) -> None:
    store.state.set(f"{_LAST_LOOK} {store.name}", int(clock.now()))


def digest(store: BusStore, since: float) -> list[Fact]:
    index = store.index
    start = index.first_from(since)
    items = Inbox(store).items()[:_MOST_OF_A_KIND]
    facts = [
        _about("inbox", entry, f"waiting {clock.span(clock.now() - entry.at)}")
        for entry in index.each([i.n for i in items])
    ]
    requests = [
        request
        for request in unanswered(store, store.config.wait)
        # One that ran out of time during the period belongs to it.
        if request.since + store.config.wait >= since and not {request.sender, request.to} & set(store.names)
    ][:_MOST_OF_A_KIND]
    waits = {request.n: clock.now() - request.since for request in requests}
    facts += [_about("unanswered", one, f"no reply for {clock.span(waits[one.n])}") for one in index.each(list(waits))]
    for agents, rounds, numbers in loops(store, start):
        ring = " ⇄ ".join(agents) if len(agents) == 2 else " → ".join([*agents, agents[0]])
        text = f"{ring}: near-identical messages went round {rounds} times"
        facts.append(Fact("loop", text, numbers[-_MOST_EVIDENCE:], {"agents": agents, "rounds": rounds}))
    urgent = index.each(mine.urgent_from(index, start, _MOST_OF_A_KIND))
    facts += [_about("urgent", entry, clock.ago(entry.at)) for entry in urgent]
    return [
        *facts,
        *_state_changes(store, start),
        *_comings_and_goings(store, since, start),
        *_threads(store, start),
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


def _state_changes(store: BusStore, start: int) -> Iterator[Fact]:
    index = store.index
    for entry in index.each(slots.written_from(index, start, 200)):
        record, before = entry.record, list(index.each(slots.values_of_slot(index, entry, 1, before=start)))
        change = "; ".join(islice(differences(before[0].record.body, record.body), 100)) if before else record.text
        if change:
            text = f"{record.sender} {record.key or record.type}: {' '.join(change[:300].split())}"
            details = {"from": record.sender, "key": record.key, "id": record.id}
            yield Fact("state", text, [*(one.n for one in before), entry.n], details)


def _comings_and_goings(store: BusStore, since: float, start: int) -> Iterator[Fact]:
    """Falling silent is writing nothing for twice the wait, even when the whole team did so at once."""
    index = store.index
    # For each agent across its restarts: its first record, and its newest name.
    firsts: dict[str, tuple[int, float]] = {}
    newest: dict[str, authors.Author] = {}
    for author in sorted(authors.authors(index), key=lambda author: author.last_n):
        agent, first = nick(author.name), authors.first_record(index, author.name)
        firsts[agent], newest[agent] = min(first, firsts.get(agent, first)), author
    quiet = 2 * store.config.wait
    others = sorted((firsts[agent], author) for agent, author in newest.items() if author.name not in store.names)
    for (first_n, at), author in others:
        if first_n >= start:
            yield Fact("appeared", f"{author.name} first wrote {clock.ago(at)}", [first_n], {"agent": author.name})
    for _, (name, _, last_n, last_at) in others:
        if since - quiet <= last_at <= clock.now() - quiet:
            text = f"{name}: nothing for {clock.span(clock.now() - last_at)}"
            yield Fact("silent", text, [last_n], {"agent": name, "last": clock.stamp(last_at)})


def _threads(store: BusStore, start: int) -> Iterator[Fact]:
    index = store.index
    for tag, count, voices in links.busiest_tags(index, start, fewest=3, limit=5):
        evidence = sorted(links.newest_with_tag(index, tag, start, _MOST_EVIDENCE))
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
