"""Walking a bus's commits, oldest first, as changes to lanes."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from leat_tui.buses.lanefile import split_lines
from leat_tui.buses.leat import objects, wire
from leat_tui.buses.leat.objects import Read
from leat_tui.buses.protocol import Progress
from leat_tui.model.jsontext import Damaged, compact, objects_in
from leat_tui.model.record import Record

_AUTHOR = re.compile(rb"^author (.*?) ?<.*> (\d{1,11}) ", re.MULTILINE)


class Commit(NamedTuple):
    sha: str
    parents: list[str]
    author: str
    time: int


class Step(NamedTuple):
    """One commit's change to one lane."""

    commit: Commit
    lane: str
    old: bytes
    new: bytes
    # No later commit changes this lane.
    final: bool

    @property
    def appends(self) -> bool:
        return self.new.startswith(self.old)

    @property
    def start(self) -> int:
        """Where the lines that this step brought or completed begin."""
        return self.old.rfind(b"\n") + 1 if self.appends else 0


class Change(NamedTuple):
    """A `Step` with the names of its blobs, each empty where there was no such file."""

    commit: Commit
    lane: str
    old: str
    new: str


def _commits(read: Read, tip: str, progress: Progress) -> list[Commit]:
    """Parents before their children."""
    known: dict[str, Commit] = {}
    ordered: dict[str, Commit] = {}
    stack = [tip]
    while stack:
        if (sha := stack[-1]) not in known:
            head = read(sha).split(b"\n\n", 1)[0]
            parents = [parent.decode() for parent in re.findall(rb"^parent (\w+)$", head, re.MULTILINE)]
            name, time = author.groups() if (author := _AUTHOR.search(head)) else (b"", b"0")
            known[sha] = Commit(sha, parents, name.decode("utf-8", "replace"), int(time))
            stack += [parent for parent in reversed(parents) if parent not in known]
            if len(known) % 1000 == 0:
                progress(f"reading {len(known):,} commits")
        else:
            ordered.setdefault(stack.pop(), known[sha])
    return list(ordered.values())


def changes_to_lanes(read: Read, tip: str | None, progress: Progress, only: str = "") -> list[Change]:
    cached = lru_cache(256)(read)

    @lru_cache(8)
    def folders(commit: str | None) -> dict[str, str]:
        return objects.bus_folders(cached, commit)

    @lru_cache(256)
    def files(folder: str, tree: str) -> dict[str, str]:
        return dict(objects.files_in(read, folder, tree))

    changes: list[Change] = []
    born: dict[tuple[str, str], int] = {}
    for commit in _commits(read, tip, progress) if tip else []:
        mine = folders(commit.sha)
        theirs = [folders(parent) for parent in commit.parents] or [{}]
        changed = {name for other in theirs for name, _ in mine.items() ^ other.items()}
        for folder in sorted(changed & {only.rpartition("/")[0]} if only else changed):
            now = files(folder, mine.get(folder, ""))
            before = [files(folder, other.get(folder, "")) for other in theirs]
            for lane in sorted({path for other in before for path, _ in now.items() ^ other.items()}):
                # At a merge, compare with the parent whose copy is newest, so that dropping a side shows.
                old = max((other.get(lane, "") for other in before), key=lambda sha: born.get((lane, sha), -1))
                if wire.owner(lane) and only in ("", lane) and old != now.get(lane, ""):
                    born[lane, now.get(lane, "")] = len(changes)
                    changes.append(Change(commit, lane, old, now.get(lane, "")))
    return changes


def steps(read: Read, tip: str | None, progress: Progress, only: str = "") -> Iterator[Step]:
    changes = changes_to_lanes(read, tip, progress, only)
    last = {change.lane: number for number, change in enumerate(changes)}
    # A lane at a time, so that only two of its versions are ever in memory.
    held_sha, held = "", b""
    for done, number in enumerate(sorted(range(len(changes)), key=lambda number: changes[number].lane)):
        commit, lane, old, new = changes[number]
        if done % 200 == 0:
            progress(f"reading history {100 * done // len(changes)}%")
        previous = held if old == held_sha else read(old) if old else b""
        held_sha, held = new, read(new) if new else b""
        yield Step(commit, lane, previous, held, last[lane] == number)


def records_in(lane: str, data: bytes) -> Iterator[Record]:
    author = wire.owner(lane) or ""
    for line in split_lines(data):
        with suppress(Damaged):
            yield from (wire.parse(lane, author, fields) for fields in objects_in(line))


def identity(record: Record) -> str:
    """A record apart from its `seq` and spelling, which a compactor may change."""
    fields = {name: value for name, value in record.fields.items() if name != "seq" and value not in (None, "")}
    return compact(dict(sorted(fields.items())))


def arrivals(changes: Iterable[Step]) -> Iterator[tuple[Record, Commit, bool]]:
    """Each record that one lane ever held, the commit that brought it, and whether it is still there."""
    brought: dict[str, tuple[Record, Commit]] = {}
    present: set[str] = set()
    for step in changes:
        if not step.appends:
            present.clear()
        for record in records_in(step.lane, step.new[step.start :]):
            present.add(key := identity(record))
            brought.setdefault(key, (record, step.commit))
    for key, (record, commit) in brought.items():
        yield record, commit, key in present
