"""Private folders, atomic writes and locks between our own processes."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leat_tui.errors import Contended


def private_folder(path: Path) -> Path:
    """Make `path` and any missing parent, readable by their owner alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_atomically(path: Path, data: bytes, *, durable: bool = True, mode: int = 0o600) -> None:
    """Readers see the old content or the new, never a part."""
    # git's own prefix, so that `git gc` sweeps up one that a crash leaves among its objects.
    handle, scratch = tempfile.mkstemp(dir=path.parent, prefix="tmp_obj_")
    try:
        with open(handle, "wb") as file:
            os.fchmod(handle, mode)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(handle)
        os.replace(scratch, path)
    except BaseException:
        os.unlink(scratch)
        raise


def try_flock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path, wait: float, doing: str) -> Iterator[None]:
    """Exclude our other threads and processes. The kernel lets go when the holder dies."""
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
