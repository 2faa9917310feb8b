"""Locks between our own threads and processes. The kernel lets go when the holder dies.

The `filelock` package would do this, but importing it takes longer than a whole hook may.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leat_tui.errors import Contended, Unreachable
from leat_tui.system.files import private_folder


def try_flock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path, wait: float, doing: str) -> Iterator[None]:
    private_folder(path.parent)
    handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + wait
        while not try_flock(handle):
            if time.monotonic() >= deadline:
                raise Contended(f"another leat-tui is {doing}")
            time.sleep(0.01)
        yield
    finally:
        os.close(handle)


@contextmanager
def locked_for_network(path: Path, wait: float, doing: str) -> Iterator[None]:
    """Like `locked`. If the holder finds the bus unreachable, those waiting in line get the same answer at once."""
    outage = path.with_suffix(".outage")

    def last_outage() -> str:
        return outage.read_text("utf-8", "replace") if outage.exists() else ""

    before = last_outage()
    with locked(path, wait, doing):
        if (latest := last_outage()) != before and " " in latest:
            raise Unreachable(latest.partition(" ")[2])
        try:
            yield
        except Unreachable as error:
            if type(error) is Unreachable:
                with suppress(OSError):
                    outage.write_text(f"{time.time_ns()} {error}", "utf-8", "replace")
            raise
