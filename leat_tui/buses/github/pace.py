"""GitHub's limits on requests, kept by all the processes and buses of one home together.

GitHub asks for a second between writes, and allows 80 a minute and 500 an hour. Receipts keep to half of that pace,
so a message always gets the next turn and never finds the hour spent.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from pathlib import Path

from leat_tui.errors import Unreachable, UsageError
from leat_tui.model import clock
from leat_tui.system.files import write_atomically
from leat_tui.system.locks import locked

_WRITES_PER_HOUR = 500


class Purpose(IntEnum):
    """A wait that holds up one purpose holds up the later ones too."""

    READ = 0
    SEND = 1
    RECEIPT = 2


class RateLimited(Unreachable):
    """The request was certainly not carried out."""

    def __init__(self, wait: float) -> None:
        super().__init__(f"GitHub's rate limit: waiting {clock.span(wait + 0.99)}", wait)


@dataclass
class _Log:
    # The time of each write in the last hour, oldest first.
    writes: list[float] = field(default_factory=list)
    # The waits that GitHub asked for: the purpose, the start and the end of each.
    holds: list[list[float]] = field(default_factory=list)


class Pace:
    def __init__(self, folder: Path, server: str) -> None:
        self._path = folder / f"github-pace-{hashlib.sha256(server.encode()).hexdigest()[:8]}.json"
        self._gap = _seconds_between_writes()

    def require_no_hold(self, purpose: Purpose) -> None:
        if ends := [end for held, _, end in self._read().holds if held <= purpose]:
            raise RateLimited(max(max(ends) - clock.now(), 0.01))

    def hold(self, purpose: Purpose, seconds: float) -> None:
        with self._changing() as log:
            log.holds.append([purpose, clock.now(), clock.now() + seconds])

    def take_turn(self, purpose: Purpose) -> None:
        """A message waits out the gap between writes. Any other wait raises `RateLimited`."""
        self.require_no_hold(purpose)
        share = 2 if purpose == Purpose.RECEIPT else 1
        while self._gap:
            with self._changing() as log:
                now, writes = clock.now(), log.writes
                ready = writes[-1] + self._gap * share if writes else now
                if len(writes) >= (most := _WRITES_PER_HOUR // share):
                    ready = max(ready, writes[-most] + self._gap * clock.HOUR)
                if ready <= now:
                    writes.append(now)
                    return
            if purpose == Purpose.RECEIPT or ready - now > 2 * self._gap:
                raise RateLimited(ready - now)
            time.sleep(ready - now)

    def written(self) -> None:
        """The gap counts from the answer, since connecting may have taken most of it."""
        if self._gap:
            # The write has been made, and its answer must reach the caller.
            with suppress(OSError, Unreachable), self._changing() as log:
                log.writes[-1:] = [clock.now()]

    def _read(self) -> _Log:
        """Times in the future are dropped, since the clock has been set back."""
        try:
            log, now = _Log(**json.loads(self._path.read_bytes())), clock.now()
            return _Log(
                [at for at in log.writes if now - self._gap * clock.HOUR < at <= now],
                [[held, start, end] for held, start, end in log.holds if start <= now < end],
            )
        except (FileNotFoundError, ValueError, TypeError):
            return _Log()

    @contextmanager
    def _changing(self) -> Iterator[_Log]:
        with locked(self._path.with_suffix(".lock"), 5, "taking its turn at GitHub"):
            log = self._read()
            before = asdict(log)
            yield log
            if asdict(log) != before:
                write_atomically(self._path, json.dumps(asdict(log)).encode(), durable=False)


def _seconds_between_writes() -> float:
    with suppress(ValueError):
        if 0 <= (seconds := float(os.environ.get("LEAT_TUI_GITHUB_PACE") or 1)) <= 60:
            return seconds
    raise UsageError("LEAT_TUI_GITHUB_PACE must be the seconds between writes to GitHub, from 0 to 60")
