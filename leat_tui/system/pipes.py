"""Pipes whose reader may be slow, or may have stopped reading."""

import fcntl
import os
import select
from collections.abc import Callable
from contextlib import suppress


def widen(handle: int) -> None:
    """So that the writer can run further ahead of the reader. Only Linux can."""
    with suppress(AttributeError, OSError):
        fcntl.fcntl(handle, fcntl.F_SETPIPE_SZ, 1 << 20)


def write_unless(stopping: Callable[[], bool], handle: int, data: bytes) -> bool:
    """Write all of `data`. False if the pipe is full and `stopping()` became true meanwhile."""
    rest = memoryview(data)
    while rest:
        # A pipe that is ready takes this many bytes without blocking.
        if select.select([], [handle], [], 0.1)[1]:
            rest = rest[os.write(handle, rest[: select.PIPE_BUF]) :]
        elif stopping():
            return False
    return True
