"""A throwaway index of a bus, for records that must leave no trace in the real one or its ledger."""

import copy
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from leat_tui.model import clock
from leat_tui.store.busstore import BusStore
from leat_tui.store.database import open_file
from leat_tui.store.index import Index
from leat_tui.store.signatures import checked
from leat_tui.store.state import State
from leat_tui.system.files import private_folder

Store = TypeVar("Store", bound=BusStore)


@contextmanager
def scratch_store(store: Store) -> Iterator[Store]:
    """Like `store`, with an empty index and a copy of the state. It is only for reading."""
    parent = private_folder(store.cache / "scratch")
    for left in parent.iterdir():
        with suppress(OSError):
            if left.stat().st_mtime < time.time() - clock.DAY:
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory(dir=parent) as name:
        folder, twin = Path(name), copy.copy(store)
        (path := folder / store.state.path.name).touch(0o600)
        try:
            with closing(open_file(path)) as db:
                store.state.connection().backup(db)
        except sqlite3.Error as error:
            raise store.state.failure(error) from None
        twin.state = State(folder)
        twin.index = Index(folder / "index", store.dialect, store.index.identity)
        if store.index.check_entries:
            twin.index.check_entries = partial(checked, twin.index, twin.state)
        with closing(twin.state), closing(twin.index):
            yield twin
