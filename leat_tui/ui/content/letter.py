"""The message being written: who to, in answer to what, and its words so far."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leat_tui.buses.directory.attachments import attach, with_pointer
from leat_tui.desk.inbox import InboxItem
from leat_tui.desk.replies import as_reply, name_asked, reply_address
from leat_tui.desk.views import View
from leat_tui.model.draft import Draft
from leat_tui.model.names import conversation_key, members, nick
from leat_tui.store.index import Entry
from leat_tui.ui.hub import OpenBus

# The draft of a message to several, which belongs to no one conversation.
_SEVERAL = "several"


@dataclass
class Letter:
    bus: OpenBus
    sender: str
    to: tuple[str, ...] = ()
    chan: str = ""
    text: str = ""
    tag: str = ""
    priority: str = "normal"
    attachment: str = ""
    parent: Entry | None = None
    # The id of the message answered, when the conversation's one draft was already in use.
    apart: str = ""

    @property
    def conversation(self) -> str:
        return _SEVERAL if len(self.to) > 1 else conversation_key(self.sender, "".join(self.to), self.chan)

    def as_saved(self) -> dict[str, Any] | None:
        if not (self.text.strip() or self.attachment):
            return None
        saved = {"text": self.text, "tag": self.tag, "priority": self.priority, "attachment": self.attachment}
        return saved | {"reply_to": self.parent.record.id if self.parent else "", "sender": self.sender}

    @property
    def view(self) -> View:
        return View("conversation", self.bus.session.key, self.conversation)

    @property
    def slot(self) -> str:
        """What its draft is saved under."""
        return f"{self.conversation} {self.apart}" if self.apart else self.conversation

    def resumed(self, adopt: bool = True) -> "Letter":
        """With whatever was left unsent. A reply may `adopt` a plain draft, but never one that answers another."""
        drafts, session = self.bus.drafts, self.bus.session
        if self.parent:
            parent, there = self.parent.record.id, drafts.get(self.conversation)
            taken = there and there.get("reply_to") != parent and (there.get("reply_to") or not adopt)
            self.apart = parent if taken or f"{self.conversation} {parent}" in drafts else ""
        elif self.conversation not in drafts:
            # A reply that was kept apart comes up once the conversation's own draft has gone.
            self.apart = next((key.partition(" ")[2] for key in drafts if key.startswith(f"{self.conversation} ")), "")
        saved = drafts.get(self.slot, {})
        for name in ("text", "tag", "priority", "attachment"):
            setattr(self, name, str(saved.get(name, getattr(self, name))))
        if saved.get("reply_to") and not self.parent:
            self.parent = session.index.find(saved["reply_to"])
        if self.chan and saved.get("sender") in session.names:
            self.sender = saved["sender"]
        return self

    def moved_to(self, other: "Letter", sender: str = "") -> "Letter":
        """Hand all that was written to another recipient, under the same name where that bus has it."""
        session = other.bus.session
        sender = sender or (self.sender if self.sender in session.names else other.sender)
        moved = Letter(other.bus, sender, other.to, other.chan).resumed()
        if (moved.bus, moved.conversation) == (self.bus, self.conversation):
            return self
        moved.text, moved.tag = "\n".join(filter(None, [moved.text, self.text])), self.tag or moved.tag
        moved.priority = self.priority if session.dialect.can("priority") else "normal"
        moved.parent = self.parent if other.to == self.to and other.bus is self.bus else moved.parent
        if session.dialect.can("attachments") and self.attachment:
            moved.attachment, self.attachment = self.attachment, ""
        self.text = ""
        return moved

    @property
    def answering(self) -> Entry | None:
        """The envoy's plain DM is an answer too when it clears a question, so that the lead hears of it."""
        session = self.bus.session
        if self.parent or self.sender != session.config.envoy:
            return self.parent
        return next(session.index.each([item.n for item in self._cleared()]), None)

    def _cleared(self) -> list[InboxItem]:
        theirs = [item for item in self.bus.survey.open_items if (nick(item.sender),) == tuple(map(nick, self.to))]
        return theirs if len(theirs) == 1 else []

    def drafts(self, *, really: bool = False) -> list[Draft]:
        """Raises if the bus could never take them. The attachment is copied only when `really` sending."""
        session, text = self.bus.session, self.text.rstrip("\n")
        if self.attachment:
            source = Path(self.attachment)
            text = with_pointer(text, attach(Path(session.address.location), source) if really else source)
        drafts = [Draft(self.sender, to, self.chan, text, self.tag, priority=self.priority) for to in self.to or ("",)]
        if parent := self.answering:
            drafts = as_reply(session, drafts, parent.record)
        return [session.checked(draft) for draft in drafts]

    def answers(self) -> int:
        """The inbox item that sending this clears, or 0."""
        return self.parent.fingerprint if self.parent else sum(item.fingerprint for item in self._cleared())


def letter_in(bus: OpenBus, conversation: str) -> Letter | None:
    """None for a conversation between two others."""
    sender, ends = bus.session.name_in(conversation), members(conversation)
    if not ends:
        return Letter(bus, sender, chan=conversation[1:]).resumed()
    if sender not in ends:
        return None
    return Letter(bus, sender, (next((name for name in ends if name != sender), sender),)).resumed()


def reply_to(bus: OpenBus, parent: Entry, adopt: bool = True) -> Letter:
    to, chan = reply_address(bus.session, parent.record)
    return Letter(bus, name_asked(bus.session, parent.record), (to,) if to else (), chan, parent=parent).resumed(adopt)
