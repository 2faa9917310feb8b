"""Positions that survive compaction.

A record's *mark* is its place in the order in which we first saw its lane's records, from 1. The ledger
keeps an 8-byte fingerprint for each mark. So when a lane is compacted or rewritten, or the index is
rebuilt, every record gets its old mark back, and a cursor (a mark) stays exact.

A first build reads the end of a lane before its start. It *reserves* a mark for each place that it skips, so that
marks still rise along the lane. A reserved mark that no record takes stays unused.
"""

import json
from array import array
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import chain, repeat

from leat_tui.model.record import Record
from leat_tui.store.state import State

_SIZE = 8
# Two rows of this size fill a page. Older rows are a little larger, and keep their size.
_CHUNK = 240 * _SIZE
_UNUSED = bytes(_SIZE)
# A copy of it is quicker to make than a new one.
_EMPTY_DIGEST = blake2b(digest_size=_SIZE)
# The note that holds, until the index is whole, each lane's runs of reserved marks.
RESERVED = "reserved marks"
# A run of reserved marks: its last place in the lane, and what to add to a place to get its mark.
Run = tuple[int, int]


def fingerprint(record: Record, line: int, id_suffices: bool) -> bytes:
    """Stored in the state, so this must never change. It ignores `seq` and spacing, as compactors may."""
    body = record.fields.get("body")
    if type(body) is dict and type(content := body.get("content")) is str:
        body = content
    elif type(body) is not str:
        body = json.dumps(body, sort_keys=True)
    name = record.id or f"#{line if record.seq is None else record.seq}"
    if id_suffices:
        what = f"{record.lane}\0{name}"
    else:
        what = f"{record.lane}\0{name}\0{record.ts}\0{record.to}\0{record.chan}\0{body}"
    digest = _EMPTY_DIGEST.copy()
    digest.update(what.encode("utf-8", "surrogatepass"))
    return digest.digest()


def _split(prints: bytes) -> Iterator[bytes]:
    return (prints[at : at + _SIZE] for at in range(0, len(prints), _SIZE))


class MarksClash(Exception):
    """Before a ledger was saved, marks that it gave out went to other records, or its records got other marks."""


class Ledger:
    """One lane's. Use it only under the index's lock."""

    def __init__(self, state: State, lane: str, runs: list[Run] | None = None) -> None:
        self.lane, self.runs = lane, runs or []
        chunks = state.rows("SELECT prints FROM ledger WHERE lane = ? ORDER BY chunk", lane)
        self._prints = bytearray().join(chunk for (chunk,) in chunks)
        self.known = len(self._prints) // _SIZE
        self._sizes = [max(_CHUNK, len(chunk)) for (chunk,) in chunks]
        self._lowest_new = self.known + 1
        # A hash table of marks, by fingerprint. A dict would take ten times the memory.
        self._table = array("I")

    def expect(self, lookups: int) -> None:
        """For a few records, searching the ledger itself is quicker than building a table of it."""
        self._table = table = array("I", [0]) * (2 * max(len(self._prints) // _SIZE, lookups) if lookups > 50 else 0)
        if size := len(table):
            for mark, key in enumerate(array("Q", self._prints), 1):
                if key:
                    slot = key % size
                    while table[slot]:
                        slot -= 1
                    table[slot] = mark

    def marks(self, digests: Sequence[bytes], places: Iterable[int]) -> list[int]:
        """A place counts the lane's records, and its lines that hold none."""
        prints, found, count = self._prints, [], len(self._prints) // _SIZE
        if 0 < len(self._table) < 1.5 * (count + len(digests)):
            self.expect(2 * (count + len(digests)))
        table, size, keys = self._table, len(self._table), array("Q", b"".join(digests))
        prints += _UNUSED * len(keys)
        with memoryview(prints).cast("Q") as stored:
            for digest, key, place in zip(digests, keys, places, strict=True):
                if size:
                    slot = key % size
                    while (mark := table[slot]) and stored[mark - 1] != key:
                        slot -= 1
                else:
                    mark = self.find(digest)
                if not mark:
                    for last, offset in self.runs:
                        if place <= last:
                            mark = 0 if stored[place + offset - 1] else place + offset
                            break
                    if not mark:
                        mark = count = count + 1
                    elif mark < self._lowest_new:
                        self._lowest_new = mark
                    stored[mark - 1] = key
                    if size:
                        table[slot] = mark
                found.append(mark)
        del prints[count * _SIZE :]
        return found

    def find(self, digest: bytes) -> int:
        """Its mark, or 0."""
        at = self._prints.find(digest)
        while at >= 0 and at % _SIZE:
            at = self._prints.find(digest, at + 1)
        return at // _SIZE + 1

    def known_among(self, digests: Iterable[bytes]) -> set[bytes]:
        return set(digests).intersection(_split(bytes(self._prints)))

    def reserve(self, places: int) -> None:
        """Marks for the first places of the lane, which have not been read."""
        if places > (covered := self.runs[-1][0] if self.runs else 0):
            self.runs.append((places, len(self._prints) // _SIZE - covered))
            self._prints += _UNUSED * (places - covered)

    def is_unused(self, low: int, high: int) -> bool:
        return self._prints.count(0, (low - 1) * _SIZE, high * _SIZE) == (high - low + 1) * _SIZE

    def save(self, state: State) -> None:
        """Inside a transaction. During a long build, the stored ledger may have grown since this was read."""
        prints, start = self._prints, 0
        if self.runs:
            self._check_for_repeats(state)
        for chunk, size in enumerate(chain(self._sizes, repeat(_CHUNK))):
            if start >= len(prints):
                return
            data = prints[start : start + size]
            if start <= self.known * _SIZE < start + size:
                stored = state.value("SELECT prints FROM ledger WHERE lane = ? AND chunk = ?", self.lane, chunk) or b""
                if gained := stored[self.known * _SIZE - start :]:
                    if len(prints) > self.known * _SIZE:
                        raise MarksClash
                    data += gained
            if (start := start + size) >= self._lowest_new * _SIZE:
                state.rows("INSERT OR REPLACE INTO ledger VALUES (?, ?, ?)", self.lane, chunk, data)

    def _check_for_repeats(self, state: State) -> None:
        """New mail can repeat an old line, whose record has now taken a reserved mark as well."""
        gained = first_prints(state, self.lane, 2**32)[self.known * _SIZE :]
        if gained and self.known_among(_split(gained)) - {_UNUSED}:
            raise MarksClash

    @property
    def has_changed(self) -> bool:
        return self._lowest_new <= len(self._prints) // _SIZE


def first_prints(state: State, lane: str, count: int) -> bytes:
    """The fingerprints of a lane's first marks, or of as many as it has."""
    sql = "SELECT prints FROM ledger WHERE lane = ? AND chunk <= ? ORDER BY chunk"
    return b"".join(chunk for (chunk,) in state.rows(sql, lane, count * _SIZE // _CHUNK))[: count * _SIZE]


def highest_marks(state: State) -> dict[str, int]:
    """Of each lane."""
    return dict(state.rows(f"SELECT lane, sum(length(prints)) / {_SIZE} FROM ledger GROUP BY 1"))


def has_seen(state: State, digest: bytes) -> bool:
    """Whether any lane has ever had this record."""
    return bool(state.value(f"SELECT 1 FROM ledger WHERE instr(prints, ?) % {_SIZE} = 1 LIMIT 1", digest))


def save_ledgers(state: State, ledgers: list[Ledger]) -> None:
    if changed := [ledger for ledger in ledgers if ledger.has_changed]:
        with state.transaction():
            for ledger in changed:
                ledger.save(state)
            if runs := {ledger.lane: ledger.runs for ledger in changed if ledger.runs}:
                state.set(RESERVED, state.get(RESERVED, {}) | runs)
