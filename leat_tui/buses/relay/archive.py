"""Our own copy of the relay's messages and receipts. An ack deletes a message, so this may be the only copy."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from leat_tui.buses.lanefile import objects_mentioning, split_lines
from leat_tui.buses.protocol import Receipt
from leat_tui.buses.relay import wire
from leat_tui.model.jsontext import compact, encode_line, string
from leat_tui.system.files import append_lines

_RECEIPTS = "receipts.jsonl"
# A record's own id comes before any in its body.
_ID_FIELD = re.compile(rb'"id":"(?:[^"\\]|\\.)*"')
# For more records than this, a table of a lane's ids is quicker than searching it for each.
_MOST_SEARCHES = 20


class Additions:
    """Records on their way into one author's lane. Use it under the recorder's lock."""

    def __init__(self, folder: Path, author: str) -> None:
        self.author, self._path = author, folder / wire.lane_name(author)
        self._old = self._path.read_bytes() if self._path.exists() else b""
        self._count, self._searches = self._old.count(b"\n") + (self._old[-1:] not in b"\n"), 0
        self._new: list[bytes] = []
        # By `"id":"ID"`. The lines that are no longer in `_old`, and the new ones.
        self._lines: dict[str, list[bytes]] = {}

    def add(self, record: dict[str, Any]) -> int:
        """Returns its `seq`. Another copy of a message that is already kept adds nothing."""
        self._searches += 1
        if self._searches == _MOST_SEARCHES:
            self._index_old()
        namesakes = self._lines.setdefault(mention := f'"id":{compact(record["id"])}', [])
        for lines in filter(None, (*namesakes, self._old)):
            for kept in objects_mentioning(lines, mention):
                if _is_same(kept, record):
                    return int(kept["seq"])
        self._count += 1
        namesakes.append(line := encode_line(record | {"seq": self._count}))
        self._new.append(line)
        return self._count

    def save(self) -> None:
        if self._new:
            append_lines(self._path, b"".join(self._new))

    def _index_old(self) -> None:
        for line in split_lines(self._old):
            if mention := _ID_FIELD.search(line):
                self._lines.setdefault(mention[0].decode("utf-8", "replace"), []).append(line)
        self._old = b""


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
