"""Getting the user's attention: a toast, the terminal's title, the bell, the desktop, their command."""

import os
import threading
import time
from functools import partial
from typing import TYPE_CHECKING

from leat_tui.desk.alerts import Alert, leading, run_alert_command
from leat_tui.errors import LeatError
from leat_tui.model.record import destination
from leat_tui.render.safe import gist, safe_line

if TYPE_CHECKING:
    from leat_tui.ui.window import Window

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


class Alerts:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self._burst: list[Alert] = []
        self._last = -REST
        self._title = ""

    @property
    def quiet(self) -> bool:
        return bool(self._window.hub.remembered["look"].get("do_not_disturb"))

    def add(self, alerts: list[Alert]) -> None:
        waiting = sum(len(bus.survey.inbox) for bus in self._window.hub.buses.values())
        if (title := f"({waiting}) leat-tui" if waiting else "leat-tui") != self._title:
            self._title = title
            self._window.to_terminal(f"\x1b]2;{title}\x07")
        if alerts and not self.quiet:
            if not self._burst:
                self._window.set_timer(max(GATHER, self._last + REST - time.monotonic()), self._raise)
            self._burst += alerts

    def _raise(self) -> None:
        window, burst, config = self._window, self._burst, self._window.hub.config
        self._burst, self._last = [], time.monotonic()
        if self.quiet:
            return
        record = leading(burst).entry.record
        title = f"{safe_line(record.sender, 40)} → {safe_line(destination(record), 40)}"
        title += " (urgent)" * (record.priority == "urgent") + (f", and {len(burst) - 1} more" if burst[1:] else "")
        window.toast(gist(record.text, 200), title, "warning" if record.priority == "urgent" else "information")
        if window.presence.is_away:
            window.to_terminal("\a" * config.bell)
            window.to_terminal(desktop_notification(f"leat-tui {title}", gist(record.text, 200)) * config.desktop)
        if config.command:
            threading.Thread(target=self._run_command, args=[burst], daemon=True).start()

    def _run_command(self, burst: list[Alert]) -> None:
        hub = self._window.hub
        try:
            run_alert_command(hub.config.command, burst, hub.config.timeout)
        except LeatError as error:
            hub.post(partial(self._window.complain, str(error)))
