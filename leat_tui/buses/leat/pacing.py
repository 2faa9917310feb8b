"""Leaving the branch to the agents now and then.

An agent gives up after losing six races, and its `pull --rebase` and `push` take several times as long as our push. A
script that publishes in a loop would win every race. So after a burst, a home pushes only at the start of each period.

The processes of one home count their pushes together. Periods follow the wall clock, so that other homes and machines,
which we can't hear, rest at the same time as we do.
"""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from leat_tui.system.files import private_folder, write_atomically

_BURST = 3
# Room for the agent to finish the try that it lost, and to make one more.
_PUSHES_IN_A_REST = 10
# Each is twice the last, so that the rests of homes with different periods still overlap.
_PERIODS = (0.4, 0.8, 1.6, 3.2, 6.4)
# The part of a period, at its end, that is a rest.
_REST = 0.75


class _Push(NamedTuple):
    began: float
    took: float


class PushPacer:
    """Use it under the outbox's lock."""

    def __init__(self, cache: Path) -> None:
        self._path = cache / "pushes.json"
        # The last few, unless a rest's length has passed without a try.
        self._pushes: list[_Push] = []

    def wait(self) -> None:
        """Call before each try."""
        self._pushes = self._read()
        if len(self._pushes) >= _BURST:
            now, period = time.time(), self._period
            start = now - now % period
            if now - start > period * (1 - _REST) or self._pushes[0].began >= start:
                time.sleep(start + period - now)
            self._write()

    def pushed(self, took: float) -> None:
        self._pushes = [*self._pushes, _Push(time.time() - took, took)][-_BURST:]
        self._write()

    @property
    def _period(self) -> float:
        rest = _PUSHES_IN_A_REST * max(push.took for push in self._pushes)
        return next((period for period in _PERIODS if period * _REST >= rest), _PERIODS[-1])

    def _read(self) -> list[_Push]:
        with suppress(OSError, ValueError, TypeError):
            until, pushes = json.loads(self._path.read_bytes())
            if 0 < until - time.time() <= _PERIODS[-1]:
                return [_Push(float(began), float(took)) for began, took in pushes]
        return []

    def _write(self) -> None:
        """A full disk must not hide that a push has landed."""
        with suppress(OSError):
            private_folder(self._path.parent)
            stored = json.dumps([time.time() + self._period * _REST, self._pushes])
            write_atomically(self._path, stored.encode(), durable=False)
