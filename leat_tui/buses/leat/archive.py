"""Putting back into lanes, for reading only, the records that the git history has and they no longer do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from leat_tui.buses.lanefile import split_lines
from leat_tui.buses.leat.history import changes_to_lanes, identity, records_in
from leat_tui.buses.leat.objects import Read
from leat_tui.buses.leat.placeholders import PLACEHOLDER
from leat_tui.buses.protocol import Progress


def restored_lanes(
    read: Read, tip: str | None, lanes: Mapping[str, bytes], unseal: Callable[[str, bytes], bytes], progress: Progress
) -> dict[str, bytes]:
    """Only the lanes that have lost records. `lanes` is the bus as it is now, already unsealed."""
    versions: dict[str, list[str]] = {}
    for change in changes_to_lanes(read, tip, progress):
        versions.setdefault(change.lane, [""]).append(change.new)
    restored = {}
    for done, (lane, blobs) in enumerate(versions.items()):
        progress(f"reading history {100 * done // len(versions)}%")
        earlier = (unseal(lane, version) for version in _fullest_versions(read, blobs))
        if data := _restore(lane, earlier, lanes.get(lane, b"")):
            restored[lane] = data
    return restored


def _fullest_versions(read: Read, blobs: Sequence[str]) -> Iterator[bytes]:
    """The version before each rewrite, and the last. Found by halving, since a lane has a version for each record."""
    version = lru_cache(3)(lambda at: read(blobs[at]) if blobs[at] else b"")

    def only_grew(low: int, high: int) -> bool:
        old, new = version(low), version(high)
        # A record that came and went in between leaves a placeholder, or fewer new lines than versions.
        hides_nothing = new.find(PLACEHOLDER + b"\n", len(old)) < 0 and new.count(b"\n", len(old)) >= high - low
        # Every version starts with an empty one, so that shows nothing.
        return new.startswith(old) and (bool(old and hides_nothing) or high == low + 1)

    def before_rewrites(low: int, high: int) -> Iterator[bytes]:
        if only_grew(low, high):
            return
        if high == low + 1:
            yield version(low)
        else:
            yield from before_rewrites(low, (low + high) // 2)
            yield from before_rewrites((low + high) // 2, high)

    yield from before_rewrites(0, len(blobs) - 1)
    yield version(len(blobs) - 1)


def _restore(lane: str, versions: Iterator[bytes], now: bytes) -> bytes:
    """In the order of first arrival. Empty if nothing is missing."""
    order: dict[str | bytes, bytes] = {}
    for version in versions:
        if not now.startswith(version):
            order |= _by_identity(lane, version)
    if not order:
        return b""
    present, ids = _by_identity(lane, now), {record.id for record in records_in(lane, now)} - {""}
    for key in order.keys() - present.keys():
        # A line that was no record stays out, and so does the old form of a record that was edited.
        if all(record.id in ids for record in records_in(lane, order[key])):
            del order[key]
    return b"".join(line + b"\n" for line in (order | present).values()) if order.keys() - present.keys() else b""


def _by_identity(lane: str, data: bytes) -> dict[str | bytes, bytes]:
    lines = (line for line in split_lines(data) if line.strip() and line != PLACEHOLDER)
    return {_key(lane, line): line for line in lines}


def _key(lane: str, line: bytes) -> str | bytes:
    """Without an id, only its `seq` tells a record from another with the same words."""
    records = list(records_in(lane, line))
    return identity(records[0]) if len(records) == 1 and records[0].id else line
