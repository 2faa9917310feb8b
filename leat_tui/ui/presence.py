"""Whether the user is here, and how long they were away."""

from collections.abc import Callable

from leat_tui.model import clock

ABSENCE = clock.HOUR


class Presence:
    def __init__(self, note_look: Callable[[], object]) -> None:
        """`note_look` records that the user is looking now, for the next visit's digest."""
        self._note_look = note_look
        self.focused = True
        self._reports_focus = False
        self._active = self._noted = clock.now()
        # When the user last looked before this visit. The digest starts there.
        self.since: float | None = None
        # The length of an absence, while the digest is on offer for it.
        self.absence = 0.0

    @property
    def is_away(self) -> bool:
        """Some terminals, and tmux by default, never report focus. There, a quiet minute stands for it."""
        return not self.focused or (not self._reports_focus and clock.now() - self._active > clock.MINUTE)

    def arrive(self, last_look: float | None) -> None:
        self.since = last_look
        if last_look and clock.now() - last_look >= ABSENCE:
            self.absence = clock.now() - last_look

    def focus_changed(self, focused: bool) -> None:
        self.focused, self._reports_focus = focused, True
        if focused:
            self.touch()

    def touch(self) -> None:
        now, self.focused = clock.now(), True
        if now - self._active >= ABSENCE:
            self.arrive(self._active)
        self._active = now
        if now - self._noted > clock.MINUTE:
            self._noted = now
            self._note_look()
