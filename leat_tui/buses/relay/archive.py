"""Our own copy of the relay's messages and receipts. An ack deletes a message, so this may be the only copy."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from leat_tui.buses.lanefile import objects_mentioning
from leat_tui.buses.protocol import Receipt
from leat_tui.buses.relay import wire
from leat_tui.model.jsontext import compact, encode_line, string
from leat_tui.system.files import append_lines

_RECEIPTS = "receipts.jsonl"


class Additions:
    """Records on their way into the lanes. Use it under the recorder's lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._old: dict[str, bytes] = {}
        self._counts: dict[str, int] = {}
        self._new: dict[str, dict[str, list[dict[str, Any]]]] = {}

    def add(self, author: str, record: dict[str, Any]) -> int:
        """Returns its `seq`. Another copy of a message that is already kept adds nothing."""
        lane = wire.lane_name(author)
        if lane not in self._old:
            path = self._folder / lane
            old = self._old[lane] = path.read_bytes() if path.exists() else b""
            self._counts[lane], self._new[lane] = old.count(b"\n") + (old[-1:] not in b"\n"), {}
        namesakes = self._new[lane].setdefault(record["id"], [])
        for kept in [*namesakes, *objects_mentioning(self._old[lane], f'"id":{compact(record["id"])}')]:
            if _is_same(kept, record):
                return int(kept["seq"])
        self._counts[lane] += 1
        namesakes.append(record | {"seq": self._counts[lane]})
        return self._counts[lane]

    def save(self) -> None:
        for lane, by_id in self._new.items():
            records = sorted((one for some in by_id.values() for one in some), key=lambda one: one["seq"])
            if records:
                append_lines(self._folder / lane, b"".join(map(encode_line, records)))


def _is_same(kept: dict[str, Any], found: dict[str, Any]) -> bool:
    """A file that reuses an id for other words is another message. One that expired keeps only its first words."""
    old, new = kept.get("body"), found["body"]
    if not isinstance(old, dict) or any(kept.get(name) != found.get(name) for name in ("id", "from", "to", "chan")):
        return False
    if new.get("state") == "expired":
        return string(old.get("content")).startswith(string(new.get("content")))
    return all(compact(old.get(name)) == compact(new.get(name)) for name in ("timestamp", "content", "payload"))


def lane_files(folder: Path) -> dict[str, os.stat_result]:
    return {entry.name: entry.stat() for entry in os.scandir(folder) if wire.owner(entry.name)}


def add_receipts(folder: Path, receipts: Iterable[tuple[str, str, int]]) -> None:
    """Each is (sender, reader, seq)."""
    if lines := b"".join(map(encode_line, receipts)):
        append_lines(folder / _RECEIPTS, lines)


def receipts_after(folder: Path, offset: int) -> tuple[list[Receipt], int]:
    """The receipts past a place in their file, and the place after them."""
    data, found = b"", []
    with suppress(FileNotFoundError), open(folder / _RECEIPTS, "rb") as file:
        file.seek(offset)
        data = file.read()
    data = data[: data.rfind(b"\n") + 1]
    for line in data.splitlines():
        with suppress(ValueError, TypeError):  # A power cut can tear a line.
            sender, reader, seq = json.loads(line)
            found.append(Receipt(sender, reader, seq, seq))
    return found, offset + len(data)
