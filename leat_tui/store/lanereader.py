"""Turning what changed in one lane into records, each with its mark."""

import heapq
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from leat_tui.buses.features import Feature
from leat_tui.buses.lanefile import split_lines
from leat_tui.buses.protocol import Dialect, LaneChange
from leat_tui.model import clock
from leat_tui.model.jsontext import Damaged, compact, objects_in
from leat_tui.model.record import Record
from leat_tui.store.arrivals import Arrival, describe
from leat_tui.store.index import Problem
from leat_tui.store.ledger import Ledger, fingerprint
from leat_tui.store.spool import SpooledLane
from leat_tui.store.texts import block_of

EXCERPT = 2000
_TOLERATED_SKEW = 5 * clock.MINUTE
# Records that are read ahead from all lanes together.
_AHEAD = 2000


class LaneReader:
    """Reads a lane that the index has nothing of. With no ledger, as for a preview, marks are only line numbers."""

    def __init__(self, dialect: Dialect, source: LaneChange | SpooledLane, ledger: Ledger | None) -> None:
        self._dialect, self._source, self.ledger, self._now = dialect, source, ledger, clock.now()
        self.change = source.change if isinstance(source, SpooledLane) else source
        self.size = source.size if isinstance(source, SpooledLane) else len(source.data)
        self.author = dialect.owner(self.change.path) or ""
        self.lines, self.clock = 0, 0.0
        self.problems: list[Problem] = []
        # In a rewritten lane: the n of each old record that has not turned up again yet, by mark.
        self.missing: dict[int, int] = {}
        # The line number, seq, line and n of each old record that has turned up.
        self.kept: list[tuple[int, int | None, bytes, int]] = []
        # Whether marks may now have holes between them, or fewer. Only appending new records to a lane makes none.
        self.moved_holes = self.change.replaces
        # The highest mark that the index has.
        self._highest = 0

    def __iter__(self) -> Iterator[Arrival]:
        """The records that the index lacks."""
        path, source, ledger, now = self.change.path, self._source, self.ledger, self._now
        numbered, fans_out = self._dialect.can(Feature.SERVER_NUMBERS), self._dialect.can(Feature.FAN_OUT)
        if isinstance(source, SpooledLane):
            texts, last_line, (self.lines, joins) = source.lines(), source.whole.newlines, source.skipped
            skipped = self.lines + joins
        else:
            texts, last_line, joins, skipped = split_lines(source.data), self.lines + source.data.count(b"\n"), 0, 0
        if ledger:
            ledger.expect(last_line - self.lines)
        # For each mark, whether a record has had it in this reading.
        taken, highest, is_ahead, is_signed = bytearray(), self._highest, False, False
        for line, more_joins, text, record in self._records(texts, last_line):
            digest = fingerprint(record, line, numbered)
            if skipped and ledger and not ledger.find(digest):
                ledger.reserve(skipped)
            skipped, mark = 0, ledger.mark(digest, line + joins + more_joins) if ledger else line
            if mark >= len(taken):
                taken += bytes(mark + 1024 - len(taken))
            elif taken[mark] and ledger:
                self._repeat(line, text, record)
                continue
            taken[mark] = 1
            if mark <= self._highest and self._already_indexed(mark, line, text, record):
                continue
            if mark == highest + 1:
                highest = mark
            else:
                self.moved_holes = True
            time = clock.parse_stamp(record.ts)
            # File order is the truth, so a lane's clock only rises. One wild time must not drag it along.
            if time is not None and time <= now + _TOLERATED_SKEW:
                self.clock = time if time > self.clock else self.clock
            elif line >= last_line or (time is not None and time < now + clock.DAY):
                self.clock = max(self.clock, now)
                is_ahead |= time is not None
            columns, words, said, refs = describe(record, mark, line, digest, self.clock, time, fans_out)
            if not is_signed and record.fields.get("sig"):
                is_signed = True
                refs.append(("signed", path))
            tie = (record.seq or 0) if numbered else self.author
            yield self.clock, tie, path, mark, is_ahead, record.chan, text, columns, words, said, refs
        self.lines = last_line
        if ledger:
            ledger.reserve(skipped)
            ledger.expect(0)

    def _records(self, texts: Iterable[bytes], last_line: int) -> Iterator[tuple[int, int, bytes, Record]]:
        """Each with its line number, and with how many records so far have shared a line with the one before."""
        path, author, parse, joins = self.change.path, self.author, self._dialect.parse, 0
        for line, text in enumerate(texts, self.lines + 1):
            try:
                found = objects_in(text) if text else []
            except Damaged as damage:
                # What follows the last newline may still be being written.
                if line <= last_line:
                    self._problem(line, damage.kind, str(damage), text)
                continue
            for fields in found:
                joins += fields is not found[0]
                try:
                    yield line, joins, compact(fields).encode() if found[1:] else text, parse(path, author, fields)
                except Damaged as damage:
                    self._problem(line, damage.kind, str(damage), text)

    def _already_indexed(self, mark: int, line: int, text: bytes, record: Record) -> bool:
        return False

    def _repeat(self, line: int, text: bytes, record: Record) -> None:
        self._problem(line, "repeat", f"an exact repeat of {record.id or 'an earlier record'}", text)

    def _problem(self, line: int, kind: str, reason: str, text: bytes) -> None:
        self.problems.append(Problem(self.change.path, line, kind, reason, text[:EXCERPT]))


class ChangeReader(LaneReader):
    """Reads a change to a lane, against what the index has of it."""

    def __init__(self, db: sqlite3.Connection, dialect: Dialect, change: LaneChange, ledger: Ledger | None) -> None:
        super().__init__(dialect, change, ledger)
        self._db = db
        sql = "SELECT lines, clock, (SELECT max(last_mark) FROM streams WHERE lane = path) FROM lanes WHERE path = ?"
        for lines, self.clock, highest in db.execute(sql, [change.path]).fetchall():
            self.lines, self._highest = 0 if change.replaces else lines, highest or 0
        if change.replaces:
            sql = "SELECT mark, n FROM records WHERE stream IN (SELECT id FROM streams WHERE lane = ?)"
            self.missing = dict(db.execute(sql, [change.path]))
        else:
            # A last line that lacked its newline is read again, and may have been changed meanwhile.
            sql = "SELECT r.mark, r.n FROM streams s JOIN records r ON r.n = s.last_n WHERE s.lane = ? AND r.line > ?"
            for mark, n in db.execute(sql, (change.path, self.lines)).fetchall():
                block = block_of(db, n)
                if not change.data.startswith(block.lines[n - block.first]):
                    self.missing[mark] = n

    def _already_indexed(self, mark: int, line: int, text: bytes, record: Record) -> bool:
        if n := self.missing.pop(mark, 0):
            self.kept.append((line, record.seq, text, n))
        if n or self.change.replaces:
            return bool(n)
        sql = "SELECT line FROM records WHERE stream IN (SELECT id FROM streams WHERE lane = ?) AND mark = ?"
        found = self._db.execute(sql, (record.lane, mark)).fetchone()
        # On the same line, it is a last line that had lacked its newline.
        if found and found[0] != line:
            self._repeat(line, text, record)
        return found is not None


def in_runs(arrivals: Iterable[Arrival], count: int) -> Iterator[list[Arrival]]:
    source = iter(arrivals)
    while run := list(islice(source, count)):
        yield run


def merged(readers: Sequence[LaneReader]) -> Iterator[Arrival]:
    """Reading a run of one lane's records at a time suits the processor's caches far better."""
    runs = [in_runs(reader, _AHEAD // len(readers) + 1) for reader in readers]
    return iter(heapq.merge(*map(chain.from_iterable, runs)))
