"""Inbox items that the user has marked done or snoozed, by fingerprint."""

from leat_tui.model import clock
from leat_tui.store.state import State


class SetAside:
    def __init__(self, state: State) -> None:
        self._state = state

    def mark_done(self, item: int) -> None:
        self._state.rows("INSERT OR REPLACE INTO set_aside VALUES (?, ?, NULL)", item, clock.now())

    def snooze(self, item: int, until: float) -> None:
        self._state.rows("INSERT OR REPLACE INTO set_aside VALUES (?, NULL, ?)", item, until)

    def reopen(self, item: int) -> None:
        self._state.rows("DELETE FROM set_aside WHERE item = ?", item)

    def done(self) -> dict[int, float]:
        """When each was marked done."""
        return dict(self._state.rows("SELECT item, done_at FROM set_aside WHERE done_at IS NOT NULL"))

    def snoozed(self) -> dict[int, float]:
        """When each that is hidden now comes back."""
        return dict(self._state.rows("SELECT item, snoozed_until FROM set_aside WHERE snoozed_until > ?", clock.now()))
