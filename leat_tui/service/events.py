"""What the service tells its front ends. `bus` is always a bus's key."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from leat_tui.desk.alerts import Alert
    from leat_tui.desk.survey import Survey


class Notice(NamedTuple):
    """Something that the user should be told. The text may quote a bus, so it is untrusted."""

    text: str
    bus: str = ""


class Changed(NamedTuple):
    """A bus's records, state or sync status may be different now."""

    bus: str
    # Only the minute of its last sync has moved.
    only_time: bool = False


class Surveyed(NamedTuple):
    """Fresh counts and a fresh inbox."""

    bus: str
    survey: "Survey"


class Alerted(NamedTuple):
    """A burst of records that deserve the user's attention."""

    burst: "list[Alert]"


Event = Notice | Changed | Surveyed | Alerted


class Events:
    """Listeners are called on whichever thread the event comes from, so each must be quick."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[Event], object]] = []
        self._lock = threading.Lock()

    def subscribe(self, listener: Callable[[Event], object]) -> None:
        self._listeners = [*self._listeners, listener]

    def unsubscribe(self, listener: Callable[[Event], object]) -> None:
        self._listeners = [one for one in self._listeners if one != listener]

    def emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def emit_notices(self, notices: list[str], bus: str = "") -> None:
        """Empties the list, which lower layers keep adding to."""
        with self._lock:
            taken = [notices.pop(0) for _ in range(len(notices))]
        for text in taken:
            self.emit(Notice(text, bus))
