"""Which of the relay's files we have archived. Losing this costs a second reading of them, and doubles nothing.

Each inbox has a file of its own, so that a change costs only its inbox. The file has three lines of JSON, the shortest
first: how the inbox last looked, its unread posts, and its copies.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from leat_tui.buses.protocol import OverBudget
from leat_tui.buses.relay.wire import is_id
from leat_tui.system.files import private_folder, write_atomically

_LOOK, _UNREAD_POSTS, _COPIES = range(3)
_DAMAGE = (FileNotFoundError, ValueError, TypeError, AttributeError)
# The most bytes that a quick job loads, which is about 20,000 copies.
_QUICK_BYTES = 2_500_000


class Copy(NamedTuple):
    """A message file that we have archived."""

    version: str
    author: str
    # Empty for a post.
    to: str
    seq: int
    # pending, read or expired.
    state: str
    # 0 for never.
    expires: float


@dataclass
class Inbox:
    # The version of its folder when every file in it was last looked at. Empty if it must be looked at again.
    version: str = ""
    # Both by file name. `skipped` says why a file is no message.
    skipped: dict[str, str] = field(default_factory=dict)
    copies: dict[str, Copy] = field(default_factory=dict)

    def unread_posts(self) -> list[tuple[str, int]]:
        return [(copy.author, copy.seq) for copy in self.copies.values() if not copy.to and copy.state != "read"]


class Inboxes:
    """Loads each inbox when it is first asked for. Use it under the recorder's lock."""

    def __init__(self, archive: Path, *, quick: bool = False) -> None:
        """A `quick` one raises `OverBudget` rather than load much."""
        self._folder, self._room = private_folder(archive / "copies"), _QUICK_BYTES if quick else float("inf")
        self._loaded: dict[str, Inbox] = {}
        if (single := archive / "copies.json").exists():
            self._split(single)

    def names(self) -> set[str]:
        return {*filter(is_id, os.listdir(self._folder)), *self._loaded}

    def __getitem__(self, name: str) -> Inbox:
        if name not in self._loaded:
            inbox = Inbox()
            with suppress(*_DAMAGE):
                self._make_room(self._folder / name)
                copies = {file: Copy(*one) for file, one in self._line(name, _COPIES).items()}
                inbox = Inbox(*self.last_look(name), copies)
            self._loaded[name] = inbox
        return self._loaded[name]

    def last_look(self, name: str) -> tuple[str, dict[str, str]]:
        """The `version` and `skipped` that were saved, without loading the rest."""
        with suppress(*_DAMAGE):
            version, skipped = self._line(name, _LOOK)
            return version, dict(skipped)
        return "", {}

    def unread_posts(self, name: str) -> list[tuple[str, int]]:
        """The author and `seq` of each."""
        if name in self._loaded:
            return self._loaded[name].unread_posts()
        with suppress(*_DAMAGE):
            return [(author, seq) for author, seq in self._line(name, _UNREAD_POSTS)]
        return []

    def save(self) -> None:
        for name, inbox in self._loaded.items():
            path, lines = self._folder / name, ([inbox.version, inbox.skipped], inbox.unread_posts(), inbox.copies)
            data = "\n".join(map(json.dumps, lines)).encode()
            if not (inbox.copies or inbox.skipped):
                path.unlink(missing_ok=True)
            elif not path.exists() or path.read_bytes() != data:
                write_atomically(path, data, durable=False)

    def _line(self, name: str, number: int) -> Any:
        with open(self._folder / name, "rb") as file:
            return json.loads(next(islice(file, number, None), b""))

    def _make_room(self, path: Path) -> None:
        self._room -= path.stat().st_size
        if self._room < 0:
            raise OverBudget

    def _split(self, single: Path) -> None:
        """Earlier releases kept every copy in one file, by `INBOX/FILE`."""
        self._make_room(single)
        with suppress(*_DAMAGE):
            for place, one in json.loads(single.read_bytes()).items():
                inbox, _, file = place.partition("/")
                if is_id(inbox):
                    self._loaded.setdefault(inbox, Inbox()).copies[file] = Copy(*one)
        self.save()
        single.unlink()
