"""What stands in for the index during a long build: the ends of the lanes, and whatever arrives meanwhile."""

import time
from contextlib import suppress

from leat_tui.buses.protocol import Bus, LaneChange, OverBudget, Pull, Request, quiet
from leat_tui.errors import LeatError
from leat_tui.model.jsontext import Damaged, objects_in, string
from leat_tui.store.index import Index
from leat_tui.store.indexer import Indexer

_BYTES = 400_000
_LANES = 100
_LOCAL_PAUSE = 0.5
# A smaller bus is indexed in a moment. The same limit holds for what one later pull may bring.
LARGE = 5 * _BYTES


def newest_tails(changes: list[LaneChange]) -> list[LaneChange]:
    def last_time(change: LaneChange) -> str:
        with suppress(Damaged, IndexError):
            return string(objects_in(_tail(change, 2).data.strip())[-1].get("ts"))
        return "9"  # Unknown, so it could be the newest.

    lanes = sorted(changes, key=last_time)[-_LANES:]
    return [_tail(change, _BYTES // len(lanes)) for change in lanes]


def _tail(change: LaneChange, size: int) -> LaneChange:
    start = change.data.rfind(b"\n", 0, max(0, len(change.data) - size)) + 1
    return change._replace(data=change.data[start:])


class PendingPulls:
    """The pulls that follow `first`. Each goes into the preview at once, and waits in `pulls` for the index."""

    def __init__(self, preview: Index, bus: Bus, first: Pull) -> None:
        self._preview, self._bus = preview, bus
        self._pause = _LOCAL_PAUSE if bus.watched() else bus.poll_seconds
        self._lanes = {change.path: change.state for change in first.changes}
        self._last, self._due = first, 0.0
        self.pulls: list[Pull] = []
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
                self._take(pull)
                # The build keeps at least four fifths of the time.
                self._due = began + max(self._pause, 5 * (time.monotonic() - began))

    def _take(self, pull: Pull) -> None:
        self.pulls.append(pull)
        # Only the whole index can tell what a rewritten lane has gained.
        grown = [change for change in pull.changes if not (change.replaces and change.path in self._lanes)]
        self._lanes |= {change.path: change.state for change in pull.changes}
        self._last = pull
        if grown:
            with self._preview.transaction() as db:
                Indexer(db, self._preview.dialect, None).write(Pull(pull.memo, pull.facts, grown), quiet)
