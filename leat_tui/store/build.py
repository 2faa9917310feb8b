"""Bringing the index up to date with a pull: in place, or as a new file.

A large bus is built several times over, each time from further back, so that its newest records show first.
"""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial

from leat_tui.buses.protocol import Bus, LaneChange, Progress, Pull, quiet
from leat_tui.errors import StoreError
from leat_tui.store import schema
from leat_tui.store.busstore import BusStore
from leat_tui.store.database import explain, open_file
from leat_tui.store.index import PREVIEW, RECENT, WHOLE, Index
from leat_tui.store.indexer import Indexer, set_meta
from leat_tui.store.lanereader import LaneReader
from leat_tui.store.ledger import RESERVED, Ledger, MarksClash
from leat_tui.store.parallel import merged_in_parallel
from leat_tui.store.pending import LARGE, PendingPulls
from leat_tui.store.queries.streams import new_receipts
from leat_tui.store.resuming import mark_what_is_new
from leat_tui.store.spool import Spool, SpooledLane
from leat_tui.system.files import private_folder, write_atomically

# The bytes that each early build takes from the ends of the lanes, and the size of bus above which it is made.
STEPS = ((400_000, LARGE), (10_000_000, 150_000_000), (200_000_000, 3_000_000_000))
_PREVIEW_BYTES, _PREVIEW_LANES = 100_000, 50


class PreviewingSpool(Spool):
    """While a large bus is still being read, shows the ends of the lanes that it has so far."""

    def __init__(self, store: BusStore, progress: Progress) -> None:
        super().__init__(store.index.folder)
        self._store, self._progress, self._next = store, progress, LARGE

    def add_and_show(self, change: LaneChange) -> None:
        self.add(change)
        if len(self.lanes) <= _PREVIEW_LANES and self.size > self._next:
            _build(self._store, PREVIEW, Pull({}), self.tails(_PREVIEW_BYTES), quiet)
            self._next = 4 * self.size
            self._progress("reading lanes")


def apply_pull(store: BusStore, bus: Bus, pull: Pull, progress: Progress, spool: Spool) -> list[str]:
    """Call under the index's lock. `spool` has the lanes that the pull lacks. Returns notices for the user."""
    index = store.index
    if pull.afresh:
        return _build_in_steps(store, bus, pull, spool, progress)
    if store.state.get(RESERVED):
        store.state.forget(RESERVED)  # A rebuild ended before it replaced this index.
    pull.receipts = new_receipts(index, pull.receipts)
    if not (pull.changes or pull.receipts) and (pull.memo, pull.facts) == (index.meta("memo"), index.facts):
        return []
    with index.transaction() as db:
        return Indexer(db, store, WHOLE).write(pull, progress)


def build_at_once(store: BusStore, pull: Pull, progress: Progress) -> None:
    """For an index that nobody reads until it is whole, and that is to hold this pull and no later one."""
    with closing(Spool(store.index.folder)) as spool:
        _build(store, WHOLE, pull, spool.take(pull.changes), progress)


def _build_in_steps(store: BusStore, bus: Bus, pull: Pull, spool: Spool, progress: Progress) -> list[str]:
    whole = spool.take(pull.changes)
    late = PendingPulls(store, bus, pull, spool)
    sizes = [size for size, least in STEPS if spool.size > least]

    def keep_up(text: str) -> None:
        progress(text)
        if sizes:
            late.collect()

    mark_what_is_new(store, whole)
    # In a clash, a lane had new records further back that no marks were reserved for, and new mail took theirs.
    for size in sizes:
        meanwhile = quiet if size == sizes[0] else lambda _: keep_up("indexing 0%")
        with suppress(MarksClash):
            _build(store, RECENT, pull, spool.tails(size), meanwhile, late.appends)
        keep_up("indexing 0%")
    try:
        rewrites = _build(store, WHOLE, pull, whole, keep_up, late.pulls)
    except MarksClash:
        # This time, no new mail is taken meanwhile.
        rewrites = _build(store, WHOLE, pull, whole, progress, late.pulls)
    return late.notices + rewrites


def _build(
    store: BusStore, kind: str, pull: Pull, lanes: list[SpooledLane], progress: Progress, later: Sequence[Pull] = ()
) -> list[str]:
    """`later` may grow whenever `progress` is called."""
    index, name = store.index, f"{kind}{os.urandom(4).hex()}.sqlite"
    path = private_folder(index.folder) / name
    _remove_builds(index, keep=index.file)
    path.touch(0o600)
    is_written = False
    try:
        with closing(open_file(path)) as db:
            # Nobody reads this file until it is whole, so it needs no journal.
            db.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            db.executescript(schema.TABLES)
            db.execute("BEGIN")
            _fill(db, store, kind, pull, lanes, progress)
            set_meta(db, "stamp", index.stamp)
            for done, statement in enumerate(schema.INDEXES):
                _run_reporting(db, statement, partial(progress, f"indexing {90 + 10 * done // len(schema.INDEXES)}%"))
            notices = [text for one in later for text in Indexer(db, store, kind).write(one, quiet)]
            db.execute("COMMIT")
            db.executescript("PRAGMA journal_mode = WAL")
        if kind == WHOLE:
            with path.open("rb") as file:
                os.fsync(file.fileno())
        is_written = True
    except sqlite3.Error as error:
        raise StoreError(f"can't write the index in {index.folder}: {explain(error, index.folder)}") from None
    finally:
        if not is_written:
            path.unlink(missing_ok=True)
    write_atomically(index.folder / "current", name.encode(), durable=False)
    index.reopen()
    _remove_builds(index, keep=name)
    return notices


def _fill(
    db: sqlite3.Connection, store: BusStore, kind: str, pull: Pull, lanes: list[SpooledLane], progress: Progress
) -> None:
    state = None if kind == PREVIEW else store.state
    runs, readers = store.state.get(RESERVED, {}), []
    for lane in lanes:
        path = lane.change.path
        readers.append(LaneReader(store.dialect, lane, Ledger(state, path, runs.get(path)) if state else None))
    size = sum(lane.size for lane in lanes)
    with merged_in_parallel(readers) as arrivals:
        indexer = Indexer(db, store, kind)
        indexer.add(arrivals, size, progress)
    indexer.finish(pull, readers)
    if kind == WHOLE:
        # Before anyone reads this index, whose cursors will pass the unused marks for good.
        store.state.forget(RESERVED)
        store.state.shrink_log()


def _run_reporting(db: sqlite3.Connection, statement: str, report: Callable[[], None]) -> None:
    """One statement can take many seconds, during which new mail must still arrive."""
    raised: list[BaseException] = []

    def has_failed() -> bool:
        try:
            report()
        except BaseException as error:
            raised.append(error)  # SQLite would say only that it was interrupted.
        return bool(raised)

    report()
    db.set_progress_handler(has_failed, 200_000)
    try:
        db.execute(statement)
    except sqlite3.Error as error:
        raise (raised[0] if raised else error) from None
    db.set_progress_handler(None, 0)


def _remove_builds(index: Index, keep: str) -> None:
    for file in index.folder.glob("*.sqlite*"):
        if not (keep and file.name.startswith(keep)):
            file.unlink(missing_ok=True)
