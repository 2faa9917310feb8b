"""What arrives during a long build."""

import time
from contextlib import suppress

from leat_tui.buses.protocol import Bus, OverBudget, Pull, Request, quiet
from leat_tui.errors import LeatError
from leat_tui.store.busstore import BusStore
from leat_tui.store.index import RECENT
from leat_tui.store.indexer import Indexer
from leat_tui.store.pinning import pin_new_keys
from leat_tui.store.spool import Spool

_LOCAL_PAUSE = 0.3
# Pulling takes at most one part in this many of the build's time.
_SHARE = 5
# A smaller bus is indexed in a moment. The same limit holds for what one later pull may bring.
LARGE = 2_000_000


class PendingPulls:
    """The pulls that follow `first`. Each goes into the index of recent records at once, and waits for the next."""

    def __init__(self, store: BusStore, bus: Bus, first: Pull, spool: Spool) -> None:
        self._store, self._bus = store, bus
        self._lanes = {path: lane.change.state for path, lane in spool.lanes.items()}
        self._last, self._due = first, 0.0
        # Only the whole index can tell what a rewritten lane has gained, so `appends` is `pulls` without those lanes.
        self._rewritten: set[str] = set()
        self.pulls: list[Pull] = []
        self.appends: list[Pull] = []
        self.notices: list[str] = []

    def collect(self) -> None:
        if (began := time.monotonic()) < self._due:
            return
        # Trouble ends this for good. The first pull after the build meets it again, and reports it.
        self._due = float("inf")
        with suppress(LeatError, OSError, OverBudget):
            pull = self._bus.pull(Request(self._lanes, self._last.memo, self._last.facts, quiet, LARGE))
            self.notices += pull.notices
            if not pull.afresh:
                pin_new_keys(self._store, pull.facts)
                self._take(pull)
                pause = _LOCAL_PAUSE if self._bus.watched() else self._bus.poll_seconds
                self._due = began + max(pause, _SHARE * (time.monotonic() - began))

    def _take(self, pull: Pull) -> None:
        if pull.changes or (pull.memo, pull.facts) != (self._last.memo, self._last.facts):
            self.pulls.append(pull)
        self._rewritten |= {change.path for change in pull.changes if change.replaces and change.path in self._lanes}
        self._lanes |= {change.path: change.state for change in pull.changes}
        self._last, store = pull, self._store
        if grown := [change for change in pull.changes if change.path not in self._rewritten]:
            self.appends.append(Pull(pull.memo, pull.facts, grown))
            with store.index.transaction() as db:
                Indexer(db, store, RECENT).write(self.appends[-1], quiet)
            # Every window and watcher looks again when the state is written.
            store.state.set("pulls during a build", len(self.appends))
