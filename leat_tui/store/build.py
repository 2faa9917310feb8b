"""Bringing the index up to date with a pull: in place, or as a new file."""

import os
import sqlite3
from contextlib import closing, suppress

from leat_tui.buses.protocol import LaneChange, Progress, Pull
from leat_tui.disk import private_folder, write_atomically
from leat_tui.errors import StoreError
from leat_tui.model.jsontext import Damaged, objects_in, string
from leat_tui.store import schema
from leat_tui.store.database import explain, open_file
from leat_tui.store.index import Index
from leat_tui.store.indexer import Indexer, set_meta
from leat_tui.store.state import State

_PREVIEW_BYTES = 400_000
_PREVIEW_LANES = 100


def apply_pull(index: Index, state: State, pull: Pull, progress: Progress) -> list[str]:
    """Call under the index's lock. Returns notices for the user."""
    if pull.afresh:
        size = sum(len(change.data) for change in pull.changes)
        if size > 5 * _PREVIEW_BYTES:
            _build(index, None, Pull(pull.memo, _newest_tails(pull.changes)), progress)
            progress("indexing 0%")
        _build(index, state, pull, progress)
        return []
    if pull.receipts:
        known = {row[:3]: row[3] for row in index.rows("SELECT * FROM receipts")}
        pull.receipts = [one for one in pull.receipts if one.high > known.get(one[:3], 0)]
    if not (pull.changes or pull.receipts) and pull.memo == index.meta("memo"):
        return []
    with index.transaction() as db:
        return Indexer(db, index.dialect, state).write(pull, progress)


def _newest_tails(changes: list[LaneChange]) -> list[LaneChange]:
    def last_time(change: LaneChange) -> str:
        with suppress(Damaged, IndexError):
            return string(objects_in(_tail(change, 2).data.strip())[-1].get("ts"))
        return "9"  # Unknown, so it could be the newest.

    lanes = sorted(changes, key=last_time)[-_PREVIEW_LANES:]
    return [_tail(change, _PREVIEW_BYTES // len(lanes)) for change in lanes]


def _tail(change: LaneChange, size: int) -> LaneChange:
    start = change.data.rfind(b"\n", 0, max(0, len(change.data) - size)) + 1
    return change._replace(data=change.data[start:])


def _build(index: Index, state: State | None, pull: Pull, progress: Progress) -> None:
    name = f"{'index' if state else 'preview'}-{os.urandom(4).hex()}.sqlite"
    path = private_folder(index.folder) / name
    _remove_builds(index, keep=index.file)
    path.touch(0o600)
    try:
        with closing(open_file(path)) as db:
            # Nobody reads this file until it is whole, so it needs no journal.
            db.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            db.executescript(f"PRAGMA cache_size = -32000; {schema.TABLES}")
            db.execute("BEGIN")
            Indexer(db, index.dialect, state).write(pull, progress)
            set_meta(db, "stamp", index.stamp)
            db.execute("COMMIT")
            db.executescript(f"{schema.INDEXES} PRAGMA journal_mode = WAL")
        if state:
            with path.open("rb") as file:
                os.fsync(file.fileno())
    except sqlite3.Error as error:
        reason = explain(error, index.folder)
        path.unlink()
        raise StoreError(f"can't write the index in {index.folder}: {reason}") from None
    write_atomically(index.folder / "current", name.encode(), durable=False)
    index.reopen()
    _remove_builds(index, keep=name)


def _remove_builds(index: Index, keep: str) -> None:
    for file in index.folder.glob("*.sqlite*"):
        if not (keep and file.name.startswith(keep)):
            file.unlink(missing_ok=True)
