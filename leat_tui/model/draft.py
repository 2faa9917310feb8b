"""A message on its way out: a `Draft` is what we mean to write, and an `Outgoing` is a draft in the outbox."""

import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from leat_tui.model import clock
from leat_tui.model.names import conversation_key


def new_token() -> str:
    return os.urandom(10).hex()


@dataclass(frozen=True, slots=True)
class Draft:
    """The outbox stores these fields by name, so each keeps its name and meaning."""

    sender: str
    to: str = ""
    chan: str = ""
    text: str = ""
    tag: str = ""
    reply_to: str = ""
    priority: str = "normal"
    ttl: int | None = None
    type: str = "message"
    key: str = ""
    # A verbatim draft carries `body` as it is; any other is a chat message made from `text`.
    verbatim: bool = False
    body: Any = None
    # Structured data beside the words of a chat message, on a bus that can carry some.
    payload: dict[str, Any] | None = None
    # Queued with a phrase, so it must never be posted without one.
    sealed: bool = False
    # The token of the draft that this one reports on. Withdrawing that one withdraws this.
    follows: str = ""
    created: float = field(default_factory=lambda: clock.now())
    # Ids are made from this, so a second try writes the same record.
    token: str = field(default_factory=new_token)

    @property
    def destination(self) -> str:
        return self.to or "#" + self.chan

    @property
    def conversation(self) -> str:
        return conversation_key(self.sender, self.to, self.chan)


class Outgoing(NamedTuple):
    number: int
    draft: Draft
    status: str = "queued"
    # How to recognise it on the bus. Set while an earlier try may have landed.
    claim: dict[str, Any] | None = None
    error: str = ""
    record_id: str = ""
    seq: int | None = None
