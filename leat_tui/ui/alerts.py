"""Getting the user's attention: a toast, the terminal's title, the bell, the desktop, their command."""

import os
import time
from collections.abc import Callable
from functools import partial

from textual.notifications import SeverityLevel

from leat_tui.desk.alerts import Alert, leading
from leat_tui.model.record import destination
from leat_tui.render.safe import gist, safe_line
from leat_tui.settings.config import Config
from leat_tui.ui.preferences import Preferences
from leat_tui.ui.presence import Presence

# Alerts gather for a moment, and then none follows for a while, so a burst becomes one.
GATHER, REST = 0.5, 5.0


def desktop_notification(title: str, body: str) -> str:
    """Sent through the terminal, so it works over ssh. Both texts must already be safe."""
    title, body = title.replace(";", ","), body.replace(";", ",")
    terminal = os.environ.get("TERM", "")
    if "VTE_VERSION" in os.environ or terminal.startswith(("foot", "rxvt")):
        sequence = f"\x1b]777;notify;{title};{body}\x07"
    else:
        sequence = f"\x1b]9;{title}: {body}\x07"
    return f"\x1bPtmux;\x1b{sequence}\x1b\\" if "TMUX" in os.environ else sequence


class Announcer:
    def __init__(
        self,
        config: Config,
        preferences: Preferences,
        presence: Presence,
        toast: Callable[[str, str, SeverityLevel], object],
        to_terminal: Callable[[str], object],
        set_timer: Callable[[float, Callable[[], None]], object],
    ) -> None:
        self._config, self._preferences, self._presence = config, preferences, presence
        self._toast, self._to_terminal, self._set_timer = toast, to_terminal, set_timer
        self._burst: list[Alert] = []
        self._last = -REST
        self._title = ""

    def count_inbox(self, waiting: int) -> None:
        if (title := f"({waiting}) leat-tui" if waiting else "leat-tui") != self._title:
            self._title = title
            self._to_terminal(f"\x1b]2;{title}\x07")

    def add(self, alerts: list[Alert], then: Callable[[list[Alert]], object]) -> None:
        if alerts and not self._preferences.do_not_disturb:
            if not self._burst:
                self._set_timer(max(GATHER, self._last + REST - time.monotonic()), partial(self._raise, then))
            self._burst += alerts

    def _raise(self, then: Callable[[list[Alert]], object]) -> None:
        burst, self._burst, self._last = self._burst, [], time.monotonic()
        if not self._preferences.do_not_disturb:
            self.announce(burst)
            then(burst)

    def announce(self, burst: list[Alert]) -> None:
        record = leading(burst).entry.record
        title = f"{safe_line(record.sender, 40)} → {safe_line(destination(record), 40)}"
        title += " (urgent)" * (record.priority == "urgent") + (f", and {len(burst) - 1} more" if burst[1:] else "")
        self._toast(gist(record.text, 200), title, "warning" if record.priority == "urgent" else "information")
        if self._presence.is_away:
            self._to_terminal("\a" * self._config.bell)
            self._to_terminal(desktop_notification(f"leat-tui {title}", gist(record.text, 200)) * self._config.desktop)
