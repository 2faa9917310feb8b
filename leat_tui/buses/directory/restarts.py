"""Telling when a lane was emptied, so that its `seq` starts again below the cursors that point into it."""

from collections.abc import Mapping
from contextlib import suppress

from leat_tui.buses.directory import wire
from leat_tui.buses.lanefile import objects_mentioning, split_lines
from leat_tui.buses.protocol import LaneChange, Notes
from leat_tui.model.jsontext import Damaged, integer, objects_in, string


class OutdatedCursors:
    """The cursor files that count records of a lane that is gone. Each says nothing until it is next written."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes

    @property
    def values(self) -> dict[str, int]:
        values: dict[str, int] = self._notes.get("outdated cursors", {})
        return values

    def update(self, changes: list[LaneChange], cursors: Mapping[str, int], before: Mapping[str, int]) -> None:
        """`cursors` were read before the lanes, and `before` at the last pull."""
        outdated = {name: seq for name, seq in self.values.items() if cursors.get(name) == seq}
        starts: dict[str, tuple[int, str]] = self._notes.get("lane starts", {})
        for lane in (change for change in changes if change.replaces):
            known, first = starts.get(lane.path), _first_record(lane.data)
            restarted = known and first and first[0] <= known[0] and first != tuple(known)
            for name, seq in cursors.items():
                if wire.lane_name(name.partition(".from-")[2]) == lane.path and (
                    not _reaches(lane.data, seq) or (restarted and seq == before.get(name, seq))
                ):
                    outdated[name] = seq
            if first:
                starts[lane.path] = first
        # In this order, so that a crash in between finds the restart again.
        self._notes.set("outdated cursors", outdated)
        self._notes.set("lane starts", {lane: list(first) for lane, first in starts.items()})

    def forget(self, cursor: str) -> None:
        self._notes.set("outdated cursors", {name: seq for name, seq in self.values.items() if name != cursor})


def _reaches(data: bytes, seq: int) -> bool:
    """The last line alone can't tell, since it may be a repeat of an old one."""
    return seq <= 0 or any((integer(one.get("seq")) or 0) >= seq for one in objects_mentioning(data, '"seq"'))


def _first_record(data: bytes) -> tuple[int, str] | None:
    for line in split_lines(data):
        with suppress(Damaged):
            for fields in objects_in(line):
                if (seq := integer(fields.get("seq"))) is not None:
                    return seq, string(fields.get("ts"))
    return None
