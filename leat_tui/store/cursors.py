"""What each name has read: a mark for each conversation and lane.

`delivered` is how far `read` has gone, and never goes back. `seen` is what the screen counts from. The
two are equal unless the human marked something unread, which is how that delivers nothing twice.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from leat_tui.store.database import marks
from leat_tui.store.state import State


class Place(NamedTuple):
    name: str
    conversation: str
    lane: str


class Cursor(NamedTuple):
    delivered: int = 0
    seen: int = 0


class Cursors:
    def __init__(self, state: State) -> None:
        self._state = state

    def of(self, names: tuple[str, ...], conversation: str | None = None) -> dict[Place, Cursor]:
        sql = f"SELECT name, conversation, lane, delivered, seen FROM cursors WHERE name IN ({marks(names)})"
        if conversation is None:
            found = self._state.rows(sql, *names)
        else:
            found = self._state.rows(f"{sql} AND conversation = ?", *names, conversation)
        return {Place(*row[:3]): Cursor(*row[3:]) for row in found}

    def advance(
        self, to: Mapping[Place, int], *, on_screen: bool, receipts: Iterable[tuple[str, str, int]] = ()
    ) -> None:
        """Only the human's own reading undoes a "mark unread". `receipts` are now owed to senders."""
        seen = "max(seen, ?4)" if on_screen else "CASE WHEN seen = delivered THEN max(seen, ?4) ELSE seen END"
        if to:
            with self._state.transaction() as db:
                db.executemany(
                    "INSERT INTO cursors VALUES (?1, ?2, ?3, ?4, ?4) ON CONFLICT (name, conversation, lane) "
                    f"DO UPDATE SET delivered = max(delivered, ?4), seen = {seen}",
                    [(*place, mark) for place, mark in to.items()],
                )
                db.executemany("INSERT OR IGNORE INTO owed_receipts VALUES (?, ?, ?)", receipts)

    def rewind(self, to: Mapping[Place, int]) -> None:
        with self._state.transaction() as db:
            db.executemany(
                "UPDATE cursors SET seen = min(seen, ?) WHERE name = ? AND conversation = ? AND lane = ?",
                [(mark, *place) for place, mark in to.items()],
            )

    def owed_receipts(self, name: str) -> dict[str, list[int]]:
        owed: dict[str, list[int]] = {}
        for sender, seq in self._state.rows("SELECT sender, seq FROM owed_receipts WHERE name = ?", name):
            owed.setdefault(sender, []).append(seq)
        return owed

    def receipts_sent(self, name: str, sender: str, seqs: list[int]) -> None:
        with self._state.transaction() as db:
            sql = "DELETE FROM owed_receipts WHERE name = ? AND sender = ? AND seq = ?"
            db.executemany(sql, [(name, sender, seq) for seq in seqs])
