"""What a bus's history shows that it shouldn't."""

from collections.abc import Iterator
from itertools import takewhile, zip_longest
from typing import NamedTuple

from leat_tui.buses.lanefile import count_lines, split_lines
from leat_tui.buses.leat import wire
from leat_tui.buses.leat.history import Step, identity, records_in
from leat_tui.buses.leat.placeholders import PLACEHOLDER
from leat_tui.model import clock
from leat_tui.model.jsontext import Damaged, objects_in
from leat_tui.model.record import Record, lifetime

NOTES = ("compaction", "author", "start")
# A finding's kind, line, record id and detail.
Remark = tuple[str, int | None, str, str]


class Finding(NamedTuple):
    # "finding", or "note" for what is worth knowing and proves nothing.
    level: str
    kind: str
    lane: str
    commit: str
    line: int | None
    id: str
    detail: str


class Auditor:
    def __init__(self) -> None:
        self._ids: dict[str, str] = {}
        self._lane = ""
        self._seen: set[str | bytes] = set()
        self._authors: set[str] = set()
        self._last_seq: int | None = None

    def examine(self, step: Step) -> Iterator[Finding]:
        """Call with each lane's steps together, oldest first."""
        if step.lane != self._lane:
            self._lane, self._seen, self._authors, self._last_seq = step.lane, set(), set(), None
        found = [*([] if step.appends else self._rewrite(step)), *self._new_lines(step)]
        owner, author = wire.owner(step.lane), step.commit.author
        if author != owner and author not in self._authors:
            self._authors.add(author)
            found.append(("author", None, "", f"committed as {author}, not {owner}; a commit's author proves nothing"))
        for kind, line, record_id, detail in found:
            level = "note" if kind in NOTES else "finding"
            yield Finding(level, kind, step.lane, step.commit.sha, line, record_id, detail)

    def _rewrite(self, step: Step) -> Iterator[Remark]:
        old = {identity(record): record for record in records_in(step.lane, step.old)}
        new = {identity(record): record for record in records_in(step.lane, step.new)}
        fresh = {record.id: record for key, record in new.items() if key not in old}
        kept, old_ids = [key for key in old if key in new], {record.id for record in old.values()}
        latest = {record.key: key for key, record in old.items()} | {
            r.key: key for key, r in new.items() if key not in old
        }
        dropped, oldest, trimmed, from_between = 0, bool(kept), _trimmed_in_place(step), 0
        for key, record in old.items():
            if key in new:
                oldest = False
            elif record.id and record.id in fresh:
                oldest = False
                self._seen.add(identity(fresh[record.id]))
                was, now = record.text[:200], fresh[record.id].text[:200]
                yield "edited", None, record.id, f"changed after it was pushed: {was!r} became {now!r}"
            elif oldest or _expired(record, step) or (record.type != "message" and latest[record.key] != key):
                dropped += 1
            elif key in trimmed:
                from_between += 1
            else:
                yield "removed", None, record.id, f"removed after it was pushed: {record.text[:200]!r}"
        if kept != [key for key in new if key in old]:
            yield "edited", None, "", "its records were put in another order"
        elif kept and any(key not in old and new[key].id not in old_ids for key in takewhile(kept[-1].__ne__, new)):
            yield "edited", None, "", "records were inserted among those already pushed"
        if dropped:
            yield ("compaction", None, "", f"compacted: {dropped} of its oldest, expired or superseded records dropped")
        if from_between:
            detail = f"compacted: {from_between} trimmed from among older records that stay; `log --archived` has them"
            yield "compaction", None, "", detail

    def _new_lines(self, step: Step) -> Iterator[Remark]:
        start, owner = step.start, wire.owner(step.lane) or ""
        before = step.new[:start]
        count, first = count_lines(before) - 1, before.count(b"\n") + 1
        unfinished = first + step.new.count(b"\n", start)
        again: set[str] = set()
        for number, line in enumerate(split_lines(step.new[start:]), first):
            count += bool(line.strip())
            # Lines that were judged before come round again in a rewrite, and when they get their newline.
            revisited = not step.appends or (number == first and start < len(step.old))
            try:
                records = [wire.parse(step.lane, owner, fields) for fields in objects_in(line)]
            except Damaged as damage:
                may_be_finished = number == unfinished and damage.kind == "damaged" and not step.final
                if not may_be_finished and not (revisited and line.strip() in self._seen):
                    self._seen.add(line.strip())
                    yield damage.kind, number, "", str(damage)
                self._last_seq = None if self._last_seq is None else self._last_seq + 1
                continue
            for record in records:
                key = identity(record)
                if not (revisited and key in self._seen and key not in again):
                    yield from self._new_record(step, record, number, count)
                self._seen.add(key)
                again.add(key)
                self._last_seq = record.seq

    def _new_record(self, step: Step, record: Record, line: int, count: int) -> Iterator[Remark]:
        if record.id in self._ids:
            yield "repeated-id", line, record.id, f"its id is also used in {self._ids[record.id]}"
        elif record.id:
            self._ids[record.id] = step.lane
        # After a compaction, some writers count the lines and others carry on from the last seq.
        following = None if self._last_seq is None else self._last_seq + 1
        if record.seq is not None and record.seq not in (count, following):
            if count == 0 and not step.commit.parents:
                yield ("start", line, record.id, f"the history begins at seq {record.seq}, so it was squashed or cut")
            else:
                yield "seq-gap", line, record.id, f"seq is {record.seq} where {count} was due"


def _trimmed_in_place(step: Step) -> set[str]:
    """The records that gave way to a placeholder, as in `compact`, which leaves a later one of each type and key."""
    trimmed: set[str] = set()
    waiting: dict[tuple[str, str], list[str]] = {}
    for old, new in zip_longest(split_lines(step.old), split_lines(step.new), fillvalue=b""):
        for record in records_in(step.lane, old if new == PLACEHOLDER else new):
            if new == PLACEHOLDER:
                waiting.setdefault((record.type, record.key), []).append(identity(record))
            else:
                trimmed.update(waiting.pop((record.type, record.key), ()))
    return trimmed


def _expired(record: Record, step: Step) -> bool:
    born, life = clock.parse_stamp(record.ts), lifetime(record)
    return born is not None and life is not None and born + life <= step.commit.time
