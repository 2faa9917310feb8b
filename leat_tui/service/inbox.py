"""Working through the inbox."""

from leat_tui.desk.inbox import Inbox, InboxItem
from leat_tui.model import clock
from leat_tui.service.reading import Reading
from leat_tui.service.syncing import Syncing
from leat_tui.store.index import Entry
from leat_tui.sync.session import Session


class InboxService:
    def __init__(self, session: Session, syncing: Syncing, reading: Reading) -> None:
        self._session, self._syncing, self._reading = session, syncing, reading
        self.rules = Inbox(session)

    def items(self) -> list[InboxItem]:
        return self.rules.items()

    def done(self, entry: Entry) -> None:
        self._session.set_aside.mark_done(entry.fingerprint)
        self._reading.mark_dealt_with(entry)
        self._syncing.changed()

    def snooze(self, entry: Entry, seconds: float | None = None) -> None:
        self._session.set_aside.snooze(entry.fingerprint, clock.now() + (seconds or self._session.config.snooze))
        self._syncing.changed()

    def reopen(self, entry: Entry) -> None:
        self._session.set_aside.reopen(entry.fingerprint)
        self._syncing.changed()
