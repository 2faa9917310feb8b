"""What an mcp-dispatch server does for its agent, done for the user: being listed, and keeping an inbox."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from leat_tui.buses.relay import wire
from leat_tui.buses.relay.copies import Copy
from leat_tui.buses.relay.files import object_or_empty, writable_folder, write_object
from leat_tui.buses.relay.roster import OUR_MARK, Roster
from leat_tui.errors import Refused
from leat_tui.model import clock
from leat_tui.model.names import relay_nick
from leat_tui.system.files import open_untrusted
from leat_tui.system.locks import try_flock


def is_free(name: str, roster: Roster) -> bool:
    return wire.is_id(name) and relay_nick(name) == name and not roster.is_agent(name)


def register(relay: Path, name: str, roster: Roster) -> None:
    """Have the agents' `who` list the name as known. Being listed is never worth a failure."""
    if is_free(name, roster):
        with suppress(OSError, Refused):
            path, now = writable_folder(relay, ".agents") / f"{name}.json", clock.stamp(clock.now())
            first = object_or_empty(path).get("first_seen", now)
            write_object(path, {"nick": name, "first_seen": first, "last_seen": now, **OUR_MARK})


class Seat:
    """The presence file that shows one of the user's names as running, and so brings it broadcasts."""

    def __init__(self, relay: Path, name: str) -> None:
        self._relay, self.name, self._path = relay, name, relay / ".presence" / f"{name}.json"
        self._file: BinaryIO | None = None
        self._channels: list[str] = []

    def keep(self, roster: Roster, channels: list[str]) -> None:
        """Take the seat unless another window has it, and give it up if an agent may want the name."""
        if not is_free(self.name, roster) or roster.is_reserved(self.name):
            self.leave()
        elif (channels != self._channels) if self._is_held() else (self.name not in roster.running):
            register(self._relay, self.name, roster)
            with suppress(OSError, Refused):
                self._take(channels)

    def _take(self, channels: list[str]) -> None:
        # Locked before it gets its name, because a starting agent deletes every presence file that is not.
        scratch = writable_folder(self._relay, ".presence") / f"{self.name}.leat-tui.tmp"
        about = {"agent_id": self.name, "pid": os.getpid(), "started": clock.stamp(clock.now()), "channels": channels}
        write_object(scratch, about | OUR_MARK)
        self.leave()
        self._file, self._channels = open_untrusted(scratch), channels
        if try_flock(self._file.fileno()):
            scratch.replace(self._path)

    def _is_held(self) -> bool:
        try:
            return self._file is not None and os.path.samestat(os.fstat(self._file.fileno()), self._path.lstat())
        except OSError:
            return False

    def leave(self) -> None:
        if self._is_held():
            with suppress(OSError):
                self._path.unlink()
        if self._file:
            self._file.close()
        self._file = None


def tend_inbox(inbox: Path, archived: Mapping[str, Copy], sender: str, seqs: Collection[int]) -> None:
    """Mark these DMs as read, which is the receipt that agents see. Clear what has expired and awaits no reading."""
    for name, copy in archived.items():
        if copy.state == "pending" and copy.to and copy.author == sender and copy.seq in seqs:
            if message := object_or_empty(inbox / name):
                write_object(inbox / name, message | {"state": "read", "read_at": clock.stamp(clock.now())})
        elif (copy.state == "read" or not copy.to) and 0 < copy.expires < clock.now():
            (inbox / name).unlink(missing_ok=True)
