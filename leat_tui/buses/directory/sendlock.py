"""The original's send lock: an empty directory, held while a `seq` is minted and the line appended."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leat_tui.errors import Contended

_WAIT, _STALE = 5, 10


def _identity(lock: Path) -> str:
    status = lock.stat()
    return f"{lock.name} {status.st_ino} {status.st_ctime_ns}"


@contextmanager
def send_lock(bus: Path, sender: str, proof: Path) -> Iterator[None]:
    """`proof` records the lock that we hold. Only one of our processes flushes at a time, so a lock that
    matches it was left by one that died."""
    lock = bus / f".lock-send-{sender}"
    with suppress(FileNotFoundError):
        noted = proof.read_text("utf-8", "replace")
        left = bus / noted.split(" ")[0]
        if left.name.startswith(".lock-send-") and _identity(left) == noted:
            left.rmdir()
    deadline = time.monotonic() + _WAIT
    while not _take(lock):
        if time.monotonic() > deadline:
            raise Contended(f"another program holds {lock}")
        time.sleep(0.015)
    mine = _identity(lock)
    try:
        proof.write_text(mine, "utf-8")
        yield
    finally:
        with suppress(FileNotFoundError):
            # After a long sleep, someone may have cleared ours as stale and taken their own.
            if _identity(lock) == mine:
                lock.rmdir()
            proof.unlink()


def _take(lock: Path) -> bool:
    try:
        lock.mkdir()
    except FileExistsError:
        with suppress(OSError):
            if time.time() - lock.stat().st_mtime > _STALE:
                lock.rmdir()
        return False
    return True
