"""Following each file in the relay from when it appears until it is read or gone, and archiving what happens."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from leat_tui.buses.relay import wire
from leat_tui.buses.relay.archive import Additions, add_receipts
from leat_tui.buses.relay.files import json_files, read_object
from leat_tui.model import clock
from leat_tui.model.jsontext import Damaged, integer, string, whole
from leat_tui.system.files import write_atomically
from leat_tui.system.locks import locked

# How long mcp-dispatch leaves the remains of a message that expired unread.
_REMAINS_KEPT = 7 * clock.DAY


class MessageFile(NamedTuple):
    inbox: str
    name: str
    message: dict[str, Any]
    # Changes when the file does. Empty if it is not known to be in the relay still.
    version: str = ""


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


def expiry(message: dict[str, Any]) -> float:
    sent, ttl = clock.parse_stamp(string(message.get("timestamp"))), integer(message.get("ttl")) or 0
    return sent + ttl if sent and ttl > 0 and not message.get("must_read") else 0


class Recorder:
    """It changes nothing in the relay. Several processes may record at once."""

    def __init__(self, relay: Path, folder: Path, my_names: Collection[str]) -> None:
        self._relay, self._folder, self._my_names = relay, folder, my_names

    def record(self, caught: Sequence[MessageFile]) -> dict[str, str]:
        """Archive what is new, and `caught`, which may have gone already. Returns why each other file was skipped."""
        with self._copies() as copies:
            present, found, skipped = self._scan(copies)
            self._archive([*caught, *found], copies, skipped)
            if copies.keys() - present:
                # A listing can miss a file that is being rewritten or moved, so look twice.
                again, found, _ = self._scan(copies)
                self._archive(found, copies, skipped)
                self._settle_gone(copies, present | again)
            return skipped

    def keep_sent(self, files: Sequence[MessageFile]) -> int:
        """Archive a message of our own, and return its `seq`. With no inbox, a file stands for a post to nobody."""
        with self._copies() as copies:
            self._archive(files, copies, {})
            seq = copies[f"{files[0].inbox}/{files[0].name}"].seq
            copies.pop(f"/{files[0].name}", None)
            return seq

    def copies_in(self, inbox: str) -> dict[str, Copy]:
        """By file name."""
        with self._copies() as copies:
            return {place.partition("/")[2]: copy for place, copy in copies.items() if place.startswith(f"{inbox}/")}

    @contextmanager
    def _copies(self) -> Iterator[dict[str, Copy]]:
        """By `INBOX/FILE`. Saved last, so that after a crash the same files are only looked at again."""
        path = self._folder / "copies.json"
        with locked(self._folder / "recording.lock", 10, "recording this relay"):
            before: dict[str, Copy] = {}
            with suppress(FileNotFoundError, ValueError, TypeError, AttributeError):
                before = {place: Copy(*one) for place, one in json.loads(path.read_bytes()).items()}
            yield (copies := dict(before))
            if copies != before:
                write_atomically(path, json.dumps(copies).encode(), durable=False)

    def _scan(self, copies: dict[str, Copy]) -> tuple[set[str], list[MessageFile], dict[str, str]]:
        """The place of every file, those that are new or changed, and those that can't be read."""
        places, found, skipped = set(), [], {}
        for inbox in filter(wire.is_id, os.listdir(self._relay)):
            for entry in json_files(self._relay / inbox):
                place = f"{inbox}/{whole(entry.name)}"
                try:
                    status = entry.stat(follow_symlinks=False)
                    version = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
                    if place not in copies or copies[place].version != version:
                        found.append(MessageFile(inbox, whole(entry.name), read_object(Path(entry.path)), version))
                except FileNotFoundError:
                    continue
                except (Damaged, OSError) as damage:
                    skipped[place] = str(damage)
                places.add(place)
        return places, found, skipped

    def _archive(self, files: Sequence[MessageFile], copies: dict[str, Copy], skipped: dict[str, str]) -> None:
        additions, read = Additions(self._folder), []
        for inbox, name, message, version in sorted(files, key=lambda file: file.name):
            place = f"{inbox}/{name}"
            try:
                author, record = wire.as_record(inbox, name, message)
            except Damaged as damage:
                skipped[place] = str(damage)
                continue
            seq, state = additions.add(author, record), string(message.get("state")) or "pending"
            before = copies.get(place)
            copies[place] = Copy(version, author, record.get("to", ""), seq, state, expiry(message))
            if state == "read" and not (before and before.state == "read"):
                read.append(copies[place])
        additions.save()
        self._note_read(read, copies)

    def _settle_gone(self, copies: dict[str, Copy], present: set[str]) -> None:
        """An unread file that has gone was acked, unless it was moved, or it may have expired and been cleared away."""
        read, names = [], {place.partition("/")[2] for place in present}
        for place in copies.keys() - present:
            copy, (inbox, _, name) = copies.pop(place), place.partition("/")
            cleared = copy.expires and clock.now() > copy.expires + _REMAINS_KEPT
            is_mine = not copy.to and inbox in self._my_names
            if copy.state == "pending" and not (name in names or cleared or is_mine):
                read.append(copy)
        self._note_read(read, copies)

    def _note_read(self, read: list[Copy], copies: dict[str, Copy]) -> None:
        """A post is received once every agent that was given it has read it."""
        unread = {
            (copy.author, copy.seq)
            for place, copy in copies.items()
            if not copy.to and copy.state != "read" and place.partition("/")[0] not in self._my_names
        }
        add_receipts(
            self._folder, {(one.author, one.to, one.seq) for one in read if (one.author, one.seq) not in unread}
        )
