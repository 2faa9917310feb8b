"""Agents that answer each other in circles."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from leat_tui.model import clock
from leat_tui.model.likeness import Gist
from leat_tui.model.names import mentions, parties
from leat_tui.store.busstore import BusStore
from leat_tui.store.queries import exchanges
from leat_tui.store.queries.authors import authors

ROUNDS = 3
# Longer than this between two repeats, and it is a habit rather than a loop.
_LONGEST_PAUSE = 2 * clock.HOUR
_WORST_SKEW = 2 * clock.HOUR
# An agent in a loop may take turns among a few phrases.
_PHRASES = 3


class Loop(NamedTuple):
    agents: list[str]
    rounds: int
    numbers: list[int]


@dataclass(slots=True)
class _Message:
    n: int
    time: float
    sender: str
    # Empty, or near-identical to one of its neighbours from the same agent to the same agent.
    idle: bool


@dataclass(eq=False)
class _Run:
    """Idle messages from one agent to another, with no news between them."""

    sender: str
    to: str
    messages: list[_Message]

    def is_near(self, other: "_Run") -> bool:
        mine, theirs = self.messages, other.messages
        return mine[0].time - _WORST_SKEW <= theirs[-1].time and theirs[0].time - _WORST_SKEW <= mine[-1].time


def loops(store: BusStore, from_n: int) -> list[Loop]:
    """Once for each pair or ring. A way round whose every hop is part of another loop is no new one."""
    onward: dict[str, dict[str, list[_Run]]] = {}
    runs = list(_runs(store, from_n))
    for run in runs:
        onward.setdefault(run.sender, {}).setdefault(run.to, []).append(run)
    found: dict[frozenset[str], Loop] = {}
    explained: set[_Run] = set()

    def consider(ring: list[_Run]) -> None:
        if (rounds := _rounds(ring)) >= ROUNDS:
            explained.update(ring)
            first = min(range(len(ring)), key=lambda hop: ring[hop].sender)
            agents = frozenset(run.sender for run in ring)
            known = found.get(agents) or Loop([_name(run) for run in ring[first:] + ring[:first]], 0, [])
            numbers = {*known.numbers, *(message.n for run in ring for message in run.messages)}
            found[agents] = Loop(known.agents, max(known.rounds, rounds), sorted(numbers))

    for run in runs:
        for back in onward.get(run.to, {}).get(run.sender, ()):
            if run.sender < run.to and run.is_near(back):
                consider([run, back])
    for run in runs:
        if run not in explained and (ring := _shortest_ring(run, onward)):
            consider(ring)
    return list(found.values())


def _addressed(store: BusStore, from_n: int) -> Iterator[tuple[int, float, str, str, str]]:
    """A channel post is addressed to the author it replies to, or else to the one name it mentions."""
    names = {author.name.casefold(): author.name for author in authors(store.index)}
    for n, time, sender, to, text in exchanges.words_from(store.index, from_n):
        if not to and len(named := mentions(text)) == 1:
            to = names.get(named.pop())
        if to and to != sender:
            yield n, time, sender, to, text


def _runs(store: BusStore, from_n: int) -> Iterator[_Run]:
    hops: dict[tuple[str, str], tuple[list[_Message], deque[tuple[_Message, Gist]]]] = {}
    for n, time, sender, to, text in _addressed(store, from_n):
        if (hop := parties(sender, to)) not in hops:
            hops[hop] = [], deque(maxlen=_PHRASES)
        messages, recent = hops[hop]
        gist = Gist(text)
        message = _Message(n, time, sender, idle=not gist.words)
        for earlier, said in reversed(recent):
            if time - earlier.time > _LONGEST_PAUSE:
                break
            if not (earlier.idle and message.idle) and gist.is_like(said):
                earlier.idle = message.idle = True
        messages.append(message)
        recent.append((message, gist))
    for (sender, to), (messages, _) in hops.items():
        for idle, group in groupby(messages, key=lambda message: message.idle):
            if idle:
                yield from (_Run(sender, to, part) for part in _without_pauses(list(group)) if len(part) >= ROUNDS)


def _without_pauses(messages: list[_Message]) -> Iterator[list[_Message]]:
    start = 0
    for end in range(1, len(messages)):
        if messages[end].time - messages[end - 1].time > _LONGEST_PAUSE:
            yield messages[start:end]
            start = end
    yield messages[start:]


def _shortest_ring(first: _Run, onward: dict[str, dict[str, list[_Run]]]) -> list[_Run]:
    """Of three agents or more, through runs that keep step with `first`."""
    paths, reached = deque([[first]]), {first.to}
    while paths:
        path = paths.popleft()
        for to, runs in onward.get(path[-1].to, {}).items():
            if to in reached or (to == first.sender and len(path) == 1):
                continue
            if run := next((one for one in runs if one.is_near(first) and _rounds([first, one]) >= ROUNDS), None):
                if to == first.sender:
                    return [*path, run]
                reached.add(to)
                paths.append([*path, run])
    return []


def _rounds(ring: list[_Run]) -> int:
    """In order of arrival, or with the runs' starts lined up, since a wrong clock sorts one run before another."""
    by_arrival = [(message.n, hop) for hop, run in enumerate(ring) for message in run.messages]
    lined_up = [
        (message.time - run.messages[0].time, place, hop)
        for hop, run in enumerate(ring)
        for place, message in enumerate(run.messages)
    ]
    orders = [hop for _, hop in sorted(by_arrival)], [hop for _, _, hop in sorted(lined_up)]
    return max(_laps(order, len(ring)) for order in orders)


def _laps(hops: list[int], size: int) -> int:
    """How many times every hop has been used again."""
    laps, used = 0, set()
    for hop in hops:
        used.add(hop)
        if len(used) == size:
            laps, used = laps + 1, set()
    return laps


def _name(run: _Run) -> str:
    """The exact name, unless the agent restarted on the way."""
    names = {message.sender for message in run.messages}
    return names.pop() if len(names) == 1 else run.sender
