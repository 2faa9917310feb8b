"""Bringing the index up to date with a pull: in place, or as a new file."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing

from leat_tui.buses.protocol import Bus, Progress, Pull, quiet
from leat_tui.errors import StoreError
from leat_tui.store import schema
from leat_tui.store.busstore import BusStore
from leat_tui.store.database import explain, open_file
from leat_tui.store.index import Index
from leat_tui.store.indexer import Indexer, set_meta
from leat_tui.store.preview import LARGE, PendingPulls, newest_tails
from leat_tui.store.queries.streams import receipts
from leat_tui.store.state import State
from leat_tui.system.files import private_folder, write_atomically


def apply_pull(store: BusStore, bus: Bus, pull: Pull, progress: Progress) -> list[str]:
    """Call under the index's lock. Returns notices for the user."""
    index, state = store.index, store.state
    if pull.afresh:
        if sum(len(change.data) for change in pull.changes) > LARGE:
            return _build_behind_preview(index, state, pull, progress, PendingPulls(index, bus, pull))
        return _build(index, state, pull, progress)
    if pull.receipts:
        known = {one[:3]: one.high for one in receipts(index)}
        pull.receipts = [one for one in pull.receipts if one.high > known.get(one[:3], 0)]
    if not (pull.changes or pull.receipts) and (pull.memo, pull.facts) == (index.meta("memo"), index.facts):
        return []
    with index.transaction() as db:
        return Indexer(db, index.dialect, state, store.names).write(pull, progress)


def _build_behind_preview(index: Index, state: State, pull: Pull, progress: Progress, late: PendingPulls) -> list[str]:
    def keep_up(text: str) -> None:
        late.collect()
        progress(text)

    _build(index, None, Pull(pull.memo, pull.facts, newest_tails(pull.changes)), quiet)
    progress("indexing 0%")
    rewrites = _build(index, state, pull, keep_up, late.pulls)
    return late.notices + rewrites


def _build(index: Index, state: State | None, pull: Pull, progress: Progress, later: Sequence[Pull] = ()) -> list[str]:
    """`later` may grow whenever `progress` is called."""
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
            for done, statement in enumerate(schema.INDEXES):
                progress(f"indexing {90 + 10 * done // len(schema.INDEXES)}%")
                db.execute(statement)
            notices = [text for one in later for text in Indexer(db, index.dialect, state).write(one, quiet)]
            db.execute("COMMIT")
            db.executescript("PRAGMA journal_mode = WAL")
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
    return notices


def _remove_builds(index: Index, keep: str) -> None:
    for file in index.folder.glob("*.sqlite*"):
        if not (keep and file.name.startswith(keep)):
            file.unlink(missing_ok=True)
