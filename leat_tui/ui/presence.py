"""Whether the user is here, and offering the digest when they come back."""

from functools import partial
from typing import TYPE_CHECKING

from leat_tui.model import clock

if TYPE_CHECKING:
    from leat_tui.ui.window import Window

ABSENCE = clock.HOUR


class Presence:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self.focused = True
        self._reports_focus = False
        self._active = self._noted = clock.now()
        # When the user last looked before this visit. The digest starts there.
        self.since: float | None = None

    @property
    def is_away(self) -> bool:
        """Some terminals, and tmux by default, never report focus. There, a quiet minute stands for it."""
        return not self.focused or (not self._reports_focus and clock.now() - self._active > clock.MINUTE)

    def arrive(self) -> None:
        from leat_tui.desk.digest import last_look

        self.since = min(filter(None, map(last_look, self._window.hub.sessions)), default=None)
        if self.since and clock.now() - self.since >= ABSENCE:
            self._offer()

    def focus_changed(self, focused: bool) -> None:
        self.focused, self._reports_focus = focused, True
        if focused:
            self.touch()
        else:
            # What scrolls past a hidden terminal must not count as read on coming back.
            for pane in self._window.panes.order:
                pane.page.cautious = True

    def touch(self) -> None:
        now, self.focused = clock.now(), True
        if now - self._active >= ABSENCE:
            self.since = self._active
            self._offer()
        self._active = now
        if now - self._noted > clock.MINUTE:
            self.note_look()

    def note_look(self) -> None:
        from leat_tui.desk.digest import note_look

        self._noted = clock.now()
        for session in self._window.hub.sessions:
            self._window.hub.writer.submit(partial(note_look, session))

    def _offer(self) -> None:
        window = self._window
        hints = window.keys.hints(digest="digest", inbox="inbox", cancel="dismisses")
        window.status.offer = f"Away for {clock.span(clock.now() - (self.since or 0))}: {hints}"
        window.status.redraw()
