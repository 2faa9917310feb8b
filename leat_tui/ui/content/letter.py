"""The message being written: who to, in answer to what, and its words so far."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leat_tui.buses.directory.attachments import attach, with_pointer
from leat_tui.desk.replies import as_reply, name_asked, reply_address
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

    @property
    def conversation(self) -> str:
        return _SEVERAL if len(self.to) > 1 else conversation_key(self.sender, "".join(self.to), self.chan)

    def as_saved(self) -> dict[str, Any] | None:
        if not (self.text.strip() or self.attachment):
            return None
        saved = {"text": self.text, "tag": self.tag, "priority": self.priority, "attachment": self.attachment}
        return saved | {"reply_to": self.parent.record.id if self.parent else "", "sender": self.sender}

    def resumed(self) -> "Letter":
        """With whatever was left unsent in its conversation."""
        saved, session = self.bus.drafts.get(self.conversation, {}), self.bus.session
        for name in ("text", "tag", "priority", "attachment"):
            setattr(self, name, str(saved.get(name, getattr(self, name))))
        if saved.get("reply_to") and not self.parent:
            self.parent = session.index.find(saved["reply_to"])
        if self.chan and saved.get("sender") in session.names and not self.parent:
            self.sender = saved["sender"]
        return self

    def drafts(self, *, really: bool = False) -> list[Draft]:
        """Raises if the bus could never take them. The attachment is copied only when `really` sending."""
        session, text = self.bus.session, self.text.rstrip("\n")
        if self.attachment:
            source = Path(self.attachment)
            text = with_pointer(text, attach(Path(session.address.location), source) if really else source)
        drafts = [Draft(self.sender, to, self.chan, text, self.tag, priority=self.priority) for to in self.to or ("",)]
        if self.parent:
            drafts = as_reply(session, drafts, self.parent.record)
        return [session.checked(draft) for draft in drafts]

    def answers(self) -> int:
        """The inbox item that sending this clears, or 0."""
        if self.parent:
            return self.parent.print
        theirs = [item for item in self.bus.survey.open_items if (nick(item.sender),) == tuple(map(nick, self.to))]
        return theirs[0].print if len(theirs) == 1 else 0


def letter_in(bus: OpenBus, conversation: str) -> Letter | None:
    """None for a conversation between two others."""
    sender, ends = bus.session.name_in(conversation), members(conversation)
    if not ends:
        return Letter(bus, sender, chan=conversation[1:]).resumed()
    if sender not in ends:
        return None
    return Letter(bus, sender, (next((name for name in ends if name != sender), sender),)).resumed()


def reply_to(bus: OpenBus, parent: Entry) -> Letter:
    to, chan = reply_address(bus.session, parent.record)
    return Letter(bus, name_asked(bus.session, parent.record), (to,) if to else (), chan, parent=parent).resumed()
