"""Turning what changed in one lane into records, each with its mark."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from leat_tui.buses.features import Feature
from leat_tui.buses.lanefile import split_lines
from leat_tui.buses.protocol import Dialect, LaneChange
from leat_tui.model import clock
from leat_tui.model.jsontext import Damaged, compact, objects_in
from leat_tui.model.record import Record
from leat_tui.store.index import Problem
from leat_tui.store.ledger import Ledger, fingerprint

EXCERPT = 2000
_TOLERATED_SKEW = 5 * clock.MINUTE


class Arrival(NamedTuple):
    """Sorts into the order in which lanes are merged."""

    clock: float
    tie: str | int
    lane: str
    mark: int
    line: int
    fingerprint: bytes
    time: float | None
    record: Record
    text: bytes
    # Its date, or an earlier one in its lane, is in the future. So `clock` is only when it was fetched.
    is_ahead: bool


class LaneReader:
    def __init__(self, db: sqlite3.Connection, dialect: Dialect, change: LaneChange, ledger: Ledger | None) -> None:
        """With no ledger, as for a preview, marks are only line numbers."""
        self._db, self._dialect, self.change, self._ledger = db, dialect, change, ledger
        self.author = dialect.owner(change.path) or ""
        known = db.execute("SELECT lines, clock FROM lanes WHERE path = ?", [change.path]).fetchone()
        self.lines: int = known[0] if known and not change.replaces else 0
        self.clock: float = known[1] if known else 0.0
        self.problems: list[Problem] = []
        # In a rewritten lane: the n of each old record that has not turned up again yet, by mark.
        self.missing: dict[int, int] = {}
        # Whether marks may now have holes between them, or fewer. Only appending new records to a lane makes none.
        self.has_known_marks = change.replaces
        self.kept: list[tuple[int, int | None, bytes, int]] = []
        if change.replaces and known:
            sql = "SELECT mark, n FROM records WHERE stream IN (SELECT id FROM streams WHERE lane = ?)"
            self.missing = dict(db.execute(sql, [change.path]))
        elif known:
            # A last line that lacked its newline is read again, and may have been changed meanwhile.
            sql = (
                "SELECT r.mark, r.n, b.line FROM streams s JOIN records r ON r.n = s.last_n "
                "JOIN bodies b ON b.n = r.n WHERE s.lane = ? AND r.line > ?"
            )
            unfinished = db.execute(sql, (change.path, self.lines))
            self.missing = {mark: n for mark, n, text in unfinished if not change.data.startswith(text)}

    def __iter__(self) -> Iterator[Arrival]:
        """The records that the index lacks."""
        path, data, ledger = self.change.path, self.change.data, self._ledger
        numbered, now = self._dialect.can(Feature.SERVER_NUMBERS), clock.now()
        last_line = self.lines + data.count(b"\n")
        # With no ledger, only a last line that lacked its newline can have been read before.
        last_known = ledger.known if ledger else self.lines + 1
        taken: set[int] = set()
        is_ahead = False
        for line, text, record in self._records(last_line):
            digest = fingerprint(record, line, numbered)
            mark = ledger.mark(digest) if ledger else line
            if mark in taken:
                self._problem(line, "repeat", f"an exact repeat of {record.id or 'an earlier record'}", text)
                continue
            taken.add(mark)
            if mark <= last_known and self._already_indexed(mark, line, text, record):
                continue
            if mark <= last_known or (mark == last_known + 1 and last_known > self.lines):
                self.has_known_marks = True
            time = clock.parse_stamp(record.ts)
            # File order is the truth, so a lane's clock only rises. One wild time must not drag it along.
            if time is not None and time <= now + _TOLERATED_SKEW:
                self.clock = time if time > self.clock else self.clock
            elif line >= last_line or (time is not None and time < now + clock.DAY):
                self.clock = max(self.clock, now)
                is_ahead |= time is not None
            tie = (record.seq or 0) if numbered else self.author
            yield Arrival(self.clock, tie, path, mark, line, digest, time, record, text, is_ahead)
        self.lines = last_line

    def _records(self, last_line: int) -> Iterator[tuple[int, bytes, Record]]:
        path, parse = self.change.path, self._dialect.parse
        for line, text in enumerate(split_lines(self.change.data), self.lines + 1):
            found = []
            try:
                found = objects_in(text) if text else []
            except Damaged as damage:
                # What follows the last newline may still be being written.
                if line <= last_line:
                    self._problem(line, damage.kind, str(damage), text)
            for fields in found:
                try:
                    yield line, text if len(found) == 1 else compact(fields).encode(), parse(path, self.author, fields)
                except Damaged as damage:
                    self._problem(line, damage.kind, str(damage), text)

    def _already_indexed(self, mark: int, line: int, text: bytes, record: Record) -> bool:
        if n := self.missing.pop(mark, 0):
            self.kept.append((line, record.seq, text, n))
        if n or self.change.replaces:
            return bool(n)
        sql = "SELECT line FROM records WHERE stream IN (SELECT id FROM streams WHERE lane = ?) AND mark = ?"
        found = self._db.execute(sql, (record.lane, mark)).fetchone()
        # On the same line, it is a last line that had lacked its newline.
        if found and found[0] != line:
            self._problem(line, "repeat", f"an exact repeat of {record.id or 'an earlier record'}", text)
        return found is not None

    def _problem(self, line: int, kind: str, reason: str, text: bytes) -> None:
        self.problems.append(Problem(self.change.path, line, kind, reason, text[:EXCERPT]))
