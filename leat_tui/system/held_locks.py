"""Seeing whether another program holds a file's lock, without trying to take it."""

import os
import re
from pathlib import Path

from leat_tui.system.processes import is_running

_TABLE = Path("/proc/locks")
_HELD = re.compile(r"^\d+: FLOCK +\w+ +WRITE +(-?\d+) +(\w+):(\w+):(\d+) ", re.MULTILINE)


class HeldLocks:
    """The exclusive flocks of this moment. To try one instead could make its owner's own try fail."""

    def __init__(self) -> None:
        self._by_inode: dict[int, list[tuple[int, int]]] = {}
        self._is_listed = _TABLE.exists()
        for pid, major, minor, inode in _HELD.findall(_TABLE.read_text("ascii") if self._is_listed else ""):
            self._by_inode.setdefault(int(inode), []).append((os.makedev(int(major, 16), int(minor, 16)), int(pid)))

    def has(self, file: os.stat_result, owner: int) -> bool:
        """`owner` is the process that should hold it. Only Linux lists locks: elsewhere, its running must do."""
        if not self._is_listed:
            return is_running(owner)
        # btrfs and overlayfs list a lock under another device than the file's.
        return any(device == file.st_dev or pid == owner for device, pid in self._by_inode.get(file.st_ino, ()))
