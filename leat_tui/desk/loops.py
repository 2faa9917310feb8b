"""Agents that answer each other in circles."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from leat_tui.model.names import nick
from leat_tui.sync.session import Session

ROUNDS = 3
_LONGEST_RING = 8
_ALIKE = 0.8
_SHORT = 40
# Longer than this between two repeats, and it is a habit rather than a loop.
_LONGEST_PAUSE = 2 * 3600
_WORD = re.compile(r"\w+")
_COUNTER = re.compile(r"(?:#|\(|\b(?:attempt|try|retry|round|turn) )\d+|\d+:\d\d(?::\d\d)?")


class Loop(NamedTuple):
    agents: list[str]
    rounds: int
    numbers: list[int]


class _Run(NamedTuple):
    """Near-identical messages, one after another, from one agent to another."""

    numbers: list[int]
    names: set[str]


def _words(text: str) -> list[str]:
    """Counters and times of day don't make a message new. Other numbers do: `PR 12`, `PR 13` is progress."""
    return _WORD.findall(_COUNTER.sub(" ", text[:1000]))


def _alike(one: list[str], other: list[str]) -> bool:
    if one == other:
        return True
    differing = set(one) ^ set(other)
    if len(differing) > 4 or any(char.isdigit() for word in differing for char in word):
        return False
    shared = sum((Counter(one) & Counter(other)).values())
    return 2 * shared >= _ALIKE * (len(one) + len(other)) and _is_padding(one, other)


def _is_padding(one: list[str], other: list[str]) -> bool:
    """Words were added or dropped. A word swapped for another, such as a file's name, is news."""
    return set(one) <= set(other) or set(other) <= set(one) or min(len(one), len(other)) > _SHORT


def loops(session: Session, from_n: int) -> list[Loop]:
    runs: dict[tuple[str, str], list[_Run]] = {}
    current: dict[tuple[str, str], tuple[list[str], float, _Run]] = {}
    nicks: dict[str, str] = {}
    for n, sender, to, at, text in session.index.rows(
        "SELECT r.n, r.sender, r.recipient, r.at, substr(w.text, 1, 1000) FROM records r CROSS JOIN words w ON w.n = r.n "
        "WHERE r.n >= ? AND r.recipient IS NOT NULL AND r.type IS NULL ORDER BY r.n",
        from_n,
    ):
        for name in (sender, to):
            if name not in nicks:
                nicks[name] = nick(name)
        edge, words = (nicks[sender], nicks[to]), _words(text)
        before = current.get(edge)
        if before and at - before[1] <= _LONGEST_PAUSE and (not words or not before[0] or _alike(before[0], words)):
            run = before[2]
            words = words or before[0]
        else:
            run = _Run([], set())
        run.numbers.append(n)
        run.names.add(sender)
        current[edge] = words, at, run
        if len(run.numbers) == ROUNDS and edge[0] != edge[1]:
            runs.setdefault(edge, []).append(run)
    found: dict[frozenset[str], Loop] = {}
    for ring in _rings(runs):
        edges = [runs[edge] for edge in zip(ring, [*ring[1:], ring[0]], strict=True)]
        rounds, numbers = _rounds([sorted(n for run in edge for n in run.numbers) for edge in edges])
        if rounds >= ROUNDS:
            names = [{name for run in edge for name in run.names} for edge in edges]
            agents = [next(iter(one)) if len(one) == 1 else agent for agent, one in zip(ring, names, strict=True)]
            found.setdefault(frozenset(ring), Loop(agents, rounds, numbers))
    return list(found.values())


def _rings(edges: dict[tuple[str, str], list[_Run]]) -> Iterator[list[str]]:
    """Each ring once, starting from its first name. Short ones come first, and the search is bounded."""
    onward: dict[str, list[str]] = {}
    for sender, to in edges:
        onward.setdefault(sender, []).append(to)
    paths = [[name] for name in sorted(onward)]
    for _ in range(_LONGEST_RING):
        yield from (path for path in paths if (path[-1], path[0]) in edges)
        # Where two already loop by themselves, a longer way round through them is not another loop.
        paths = [
            [*path, to]
            for path in paths[:2000]
            for to in onward.get(path[-1], ())
            if to > path[0] and to not in path and (len(path) < 2 or (path[1], path[0]) not in edges)
        ]


def _rounds(edges: list[list[int]]) -> tuple[int, list[int]]:
    """How often the ring was gone round: each time that every hop has been used again."""
    hops = sorted((n, hop) for hop, numbers in enumerate(edges) for n in numbers)
    rounds, used = 0, set()
    for _, hop in hops:
        used.add(hop)
        if len(used) == len(edges):
            rounds, used = rounds + 1, set()
    return rounds, [n for n, _ in hops]
