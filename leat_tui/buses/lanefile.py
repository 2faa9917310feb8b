"""Lanes as bytes: finding what is new in one."""

import os
import re
import stat
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from leat_tui.buses.protocol import LaneChange, LaneState
from leat_tui.errors import Unreachable
from leat_tui.model.jsontext import Damaged, objects_in

_SEAM = 512
_BLANK_LINE = re.compile(rb"\n[ \t\r]*(?=\n|\Z)")


def split_lines(data: bytes) -> Iterator[bytes]:
    """Like `data.split(b"\\n")`, without holding a second copy of a large lane."""
    start = 0
    while (end := data.find(b"\n", start + 16384)) >= 0:
        yield from data[start:end].split(b"\n")
        start = end + 1
    yield from data[start:].split(b"\n")


def count_lines(data: bytes) -> int:
    """The number of lines that aren't blank."""
    first = data[: data.find(b"\n")] if b"\n" in data else data
    return data.count(b"\n") - len(_BLANK_LINE.findall(data)) + bool(first.strip())


def objects_mentioning(data: bytes, text: str) -> Iterator[dict[str, Any]]:
    """The objects on the lines that hold `text`, newest first."""
    start = len(data)
    while (at := data.rfind(text.encode(), 0, start)) >= 0:
        start, end = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at)
        with suppress(Damaged):
            yield from reversed(objects_in(data[start : end if end >= 0 else None]))


def blob_change(path: str, version: str, data: bytes, known: LaneState | None) -> LaneChange:
    """Compare a whole lane with what was read of it. If that is no longer its start, it was rewritten."""
    view = memoryview(data)
    size = data.rfind(b"\n") + 1
    if known and known.size <= size and zlib.crc32(view[: known.size]) == known.check:
        state = LaneState(version, size, zlib.crc32(view[known.size : size], known.check))
        return LaneChange(path, data[known.size :], False, state)
    return LaneChange(path, data, True, LaneState(version, size, zlib.crc32(view[:size])))


def require_folder(root: Path) -> None:
    if not root.is_dir():
        raise Unreachable(f"the folder {root} is not there now")


def changed_files(
    root: Path, found: Mapping[str, os.stat_result], lanes: Mapping[str, LaneState]
) -> Iterator[LaneChange]:
    """What changed in lanes that are plain files, the newest first. Only bytes that are new are read."""
    for path, status in sorted(found.items(), key=lambda item: -item[1].st_mtime_ns):
        known = lanes.get(path)
        version = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
        if stat.S_ISREG(status.st_mode) and not (known and known.version == version):
            yield _file_change(root, path, version, known)
    yield from removed_lanes(lanes, found)


def removed_lanes(known: Mapping[str, LaneState], present: Mapping[str, object]) -> list[LaneChange]:
    return [LaneChange(path, b"", True) for path in known if path not in present and known[path].version]


def _file_change(root: Path, path: str, version: str, known: LaneState | None) -> LaneChange:
    with open(root / path, "rb") as file:
        seam, start = b"", 0
        if known and _grew(known.version, version):
            file.seek(max(0, known.size - _SEAM))
            seam = file.read(min(_SEAM, known.size))
            start = known.size
            if zlib.crc32(seam) != known.check:
                seam, start = b"", file.seek(0)
        data = file.read()
    size = data.rfind(b"\n") + 1
    check = zlib.crc32((seam + data[max(0, size - _SEAM) : size])[-_SEAM:])
    return LaneChange(path, data, start == 0, LaneState(version, start + size, check))


def _grew(old: str, new: str) -> bool:
    if not old:
        return False
    (old_file, old_size, _), (new_file, new_size, _) = old.split(":"), new.split(":")
    return old_file == new_file and int(new_size) > int(old_size)
