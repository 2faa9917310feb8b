"""Positions that survive compaction.

A record's *mark* is its place in the order in which we first saw its lane's records, from 1. The ledger
keeps an 8-byte fingerprint for each mark. So when a lane is compacted or rewritten, or the index is
rebuilt, every record gets its old mark back, and a cursor (a mark) stays exact.

A first build reads the end of a lane before its start. It *reserves* a mark for each place that it skips, so that
marks still rise along the lane. A reserved mark that no record takes stays unused.
"""

import json
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import chain, repeat

from leat_tui.model.record import Record
from leat_tui.store.state import State

_SIZE = 8
# Two rows of this size fill a page. Older rows are a little larger, and keep their size.
_CHUNK = 240 * _SIZE
_UNUSED = bytes(_SIZE)
_MARK_SIZE, _BUCKET = 4, 24
# The note that holds, until the index is whole, each lane's runs of reserved marks.
RESERVED = "reserved marks"
# A run of reserved marks: its last place in the lane, and what to add to a place to get its mark.
Run = tuple[int, int]


def fingerprint(record: Record, line: int, id_suffices: bool) -> bytes:
    """Stored in the state, so this must never change. It ignores `seq` and spacing, as compactors may."""
    body = record.fields.get("body")
    if type(body) is dict and type(body.get("content")) is str:
        body = body["content"]
    elif type(body) is not str:
        body = json.dumps(body, sort_keys=True)
    name = record.id or f"#{line if record.seq is None else record.seq}"
    what = name if id_suffices else f"{name}\0{record.ts}\0{record.to}\0{record.chan}\0{body}"
    return blake2b(f"{record.lane}\0{what}".encode("utf-8", "surrogatepass"), digest_size=_SIZE).digest()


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
        # Each holds some fingerprints, each followed by its mark. A dict would take ten times the memory.
        self._buckets: list[bytearray] = []

    def expect(self, lookups: int) -> None:
        """For a few records, searching the ledger itself is quicker than building a table of it."""
        prints, count = self._prints, len(self._prints) // _SIZE
        self._buckets = [bytearray() for _ in range(max(count, lookups) // _BUCKET if lookups > 50 else 0)]
        for mark in range(1, count + 1) if self._buckets else ():
            if (digest := prints[(mark - 1) * _SIZE : mark * _SIZE]) != _UNUSED:
                self._buckets[int.from_bytes(digest) % len(self._buckets)] += digest + mark.to_bytes(_MARK_SIZE)

    def mark(self, digest: bytes, place: int) -> int:
        """`place` counts the lane's records, and its lines that hold none."""
        if not (buckets := self._buckets):
            return self.find(digest) or self._add(digest, place)
        bucket = buckets[int.from_bytes(digest) % len(buckets)]
        if (at := bucket.find(digest)) >= 0:
            return int.from_bytes(bucket[at + _SIZE : at + _SIZE + _MARK_SIZE])
        mark = self._add(digest, place)
        bucket += digest + mark.to_bytes(_MARK_SIZE)
        return mark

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

    def _add(self, digest: bytes, place: int) -> int:
        prints = self._prints
        for last, offset in self.runs:
            if place <= last:
                end = (place + offset) * _SIZE
                if prints[end - _SIZE : end] != _UNUSED:
                    break
                prints[end - _SIZE : end] = digest
                if place + offset < self._lowest_new:
                    self._lowest_new = place + offset
                return place + offset
        prints += digest
        return len(prints) // _SIZE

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
