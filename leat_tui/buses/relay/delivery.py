"""Putting a message into inboxes exactly once.

An agent may ack a copy at any moment, so an empty inbox doesn't show that a try failed. Each copy is therefore
written to a folder of ours in the relay, claimed in the outbox, and then renamed: it has landed exactly when it has
left that folder.
"""

import os
from pathlib import Path
from typing import Any

from leat_tui.buses.protocol import Journal
from leat_tui.buses.relay import wire
from leat_tui.buses.relay.files import MessageFile, Place, writable_folder, write_object
from leat_tui.buses.relay.recorder import Recorder
from leat_tui.errors import Contended
from leat_tui.model import clock
from leat_tui.model.draft import Outgoing

# mcp-dispatch takes no folder that starts with a dot for an inbox.
STAGING = ".leat-tui"


class Courier:
    def __init__(self, relay: Path, recorder: Recorder) -> None:
        self._relay, self._recorder = relay, recorder
        self._last_ms = 0

    def deliver(self, post: Outgoing, inboxes: list[str], journal: Journal) -> None:
        # Agents read their files in the order of their names.
        self._last_ms = max(self._last_ms + 1, int(clock.now() * 1000))
        names = [f"{self._last_ms}-{post.draft.sender}-{os.urandom(4).hex()}.json" for _ in inboxes or [""]]
        claim = {"copies": list(zip(inboxes or [""], names, strict=True))}
        writable_folder(self._relay, STAGING)
        try:
            for inbox in inboxes:
                writable_folder(self._relay, inbox)
                write_object(self._staged(post, inbox), wire.message_of(post.draft, inbox))
            journal.claim([post], [claim])
        except Exception:
            self._discard(post, inboxes)
            raise
        self._finish(post, claim, journal)

    def settle(self, post: Outgoing, journal: Journal) -> bool:
        """Whether the claimed try had landed. If only some copies had, the others follow them."""
        claim = post.claim or {}
        inboxes = [inbox for inbox, _ in claim["copies"] if inbox]
        # With our folder gone, this is a new relay, and whatever reached the old one went with it.
        has_left = any(not self._staged(post, inbox).exists() for inbox, _ in claim["copies"])
        if has_left and (self._relay / STAGING).is_dir():
            self._finish(post, claim, journal)
            return True
        journal.release([post._replace(claim=None)])
        self._discard(post, inboxes)
        return False

    def _finish(self, post: Outgoing, claim: dict[str, Any], journal: Journal) -> None:
        places = [Place(*one) for one in claim["copies"]]
        files = [MessageFile(place, wire.message_of(post.draft, place.inbox)) for place in places]
        for inbox, name in places:
            if inbox and (staged := self._staged(post, inbox)).exists():
                try:
                    staged.rename(writable_folder(self._relay, inbox) / name)
                except FileNotFoundError:
                    raise Contended(f"a starting agent removed the empty inbox of {inbox}") from None
        journal.landed(post, files[0].message["id"], self._recorder.keep_sent(files))

    def _staged(self, post: Outgoing, inbox: str) -> Path:
        """Not `.tmp`, which mcp-dispatch sweeps away."""
        return self._relay / STAGING / f"{post.draft.token}-{inbox}.staged"

    def _discard(self, post: Outgoing, inboxes: list[str]) -> None:
        for inbox in inboxes:
            self._staged(post, inbox).unlink(missing_ok=True)
