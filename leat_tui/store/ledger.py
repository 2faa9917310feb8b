"""Positions that survive compaction.

A record's *mark* is its place in the order in which we first saw its lane's records, from 1. The ledger
keeps an 8-byte fingerprint for each mark. So when a lane is compacted or rewritten, or the index is
rebuilt, every record gets its old mark back, and a cursor (a mark) stays exact.
"""

import json
from hashlib import blake2b

from leat_tui.model.record import Record
from leat_tui.store.state import State

_SIZE = 8
_CHUNK = 256 * _SIZE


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


class Ledger:
    """One lane's. Use it only under the index's lock."""

    def __init__(self, state: State, lane: str, many: bool) -> None:
        self.lane = lane
        chunks = state.rows("SELECT prints FROM ledger WHERE lane = ? ORDER BY chunk", lane)
        self._old = b"".join(chunk for (chunk,) in chunks)
        self._new: list[bytes] = []
        self.known = len(self._old) // _SIZE
        # For a few records, searching the bytes is quicker than building a table of them.
        self._search = not many
        self._marks = {self._old[n * _SIZE : (n + 1) * _SIZE]: n + 1 for n in range(self.known if many else 0)}

    def mark(self, digest: bytes) -> int:
        if mark := self._marks.get(digest):
            return mark
        at = self._old.find(digest) if self._search else -1
        while at >= 0 and at % _SIZE:
            at = self._old.find(digest, at + 1)
        if at >= 0:
            return at // _SIZE + 1
        self._new.append(digest)
        mark = self._marks[digest] = self.known + len(self._new)
        return mark

    def unsaved(self) -> list[tuple[str, int, bytes]]:
        first = len(self._old) // _CHUNK
        data = self._old[first * _CHUNK :] + b"".join(self._new) if self._new else b""
        starts = range(0, len(data), _CHUNK)
        return [(self.lane, first + start // _CHUNK, data[start : start + _CHUNK]) for start in starts]


def first_prints(state: State, lane: str, count: int) -> bytes:
    """The fingerprints of a lane's first marks, or of as many as it has."""
    sql = "SELECT prints FROM ledger WHERE lane = ? AND chunk <= ? ORDER BY chunk"
    return b"".join(chunk for (chunk,) in state.rows(sql, lane, count * _SIZE // _CHUNK))[: count * _SIZE]


def has_seen(state: State, digest: bytes) -> bool:
    """Whether any lane has ever had this record."""
    return bool(state.value(f"SELECT 1 FROM ledger WHERE instr(prints, ?) % {_SIZE} = 1 LIMIT 1", digest))


def save_ledgers(state: State, ledgers: list[Ledger]) -> None:
    if chunks := [chunk for ledger in ledgers for chunk in ledger.unsaved()]:
        with state.transaction() as db:
            db.executemany("INSERT OR REPLACE INTO ledger VALUES (?, ?, ?)", chunks)
