"""Gathering alerts into bursts, and handing each burst to the front ends and to the user's command."""

import threading
import time

from leat_tui.desk.alerts import Alert, run_alert_command
from leat_tui.errors import LeatError
from leat_tui.service.events import Alerted, Events, Notice
from leat_tui.sync.locate import Setup

# Alerts gather for a moment, and then none follows for a while, so a burst becomes one.
GATHER, REST = 0.5, 5.0


class Alerts:
    def __init__(self, setup: Setup, events: Events) -> None:
        self._setup, self._events = setup, events
        self._burst: list[Alert] = []
        self._last = -REST
        self._lock = threading.Lock()

    @property
    def do_not_disturb(self) -> bool:
        return bool(self._setup.remembered["look"].get("do_not_disturb"))

    def add(self, alerts: list[Alert]) -> None:
        if alerts and not self.do_not_disturb:
            with self._lock:
                if not self._burst:
                    timer = threading.Timer(max(GATHER, self._last + REST - time.monotonic()), self._raise)
                    timer.daemon = True
                    timer.start()
                self._burst += alerts

    def _raise(self) -> None:
        with self._lock:
            burst, self._burst, self._last = self._burst, [], time.monotonic()
        if self.do_not_disturb:
            return
        self._events.emit(Alerted(burst))
        config = self._setup.config
        try:
            if config.command:
                run_alert_command(config.command, burst, config.timeout)
        except LeatError as error:
            self._events.emit(Notice(str(error)))
