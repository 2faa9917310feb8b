"""The open buses, their workers, and what the whole window knows of them."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from leat_tui.desk.alerts import Alert, AlertDetector, run_alert_command
from leat_tui.desk.reading import first_unread, read_through
from leat_tui.desk.survey import Survey, Surveyor
from leat_tui.model.draft import Outgoing
from leat_tui.model.record import conversation_of
from leat_tui.store.index import Entry
from leat_tui.store.outbox import UNSETTLED
from leat_tui.sync.locate import Setup
from leat_tui.sync.session import Session
from leat_tui.sync.worker import Worker
from leat_tui.ui.background import Failed, Latest, RunOnScreen, Serial

# Under heavy traffic the timeline keeps up, and the counts follow this often, or less when they are slow to take.
_SURVEY_GAP = 0.3


@dataclass(eq=False)
class OpenBus:
    session: Session
    worker: Worker
    surveyor: Surveyor
    alert_detector: AlertDetector
    survey: Survey = field(default_factory=Survey)
    unsent: list[Outgoing] = field(default_factory=list)
    drafts: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The user has been warned that an agent has one of their names, and wants it all the same.
    keeps_name: bool = False
    clearing: set[int] = field(default_factory=set)
    running: bool = False
    announced: bool = False


class Hub:
    def __init__(
        self,
        setup: Setup,
        post: RunOnScreen,
        on_change: Callable[[OpenBus], object],
        on_survey: Callable[[list[Alert]], object],
        on_notice: Failed,
    ) -> None:
        self.setup, self.config, self.remembered = setup, setup.config, setup.remembered
        self.post, self._on_change, self._on_survey, self._on_notice = post, on_change, on_survey, on_notice
        self.buses: dict[str, OpenBus] = {}
        # Cursors, drafts and the outbox are written here, in order, because each write waits for the disk.
        self.writer = Serial("writer", post, on_notice)
        self._surveys = Serial("survey", post, on_notice)
        self._stale: set[str] = set()
        self._surveying = self._started = False
        self._cost = self._rested_at = 0.0

    @property
    def sessions(self) -> list[Session]:
        return [bus.session for bus in self.buses.values()]

    def can(self, feature: str) -> bool:
        return not feature or any(session.dialect.can(feature) for session in self.sessions)

    @property
    def busy(self) -> bool:
        return self.writer.busy or self._surveying or bool(self._stale)

    def open(self, session: Session) -> None:
        worker = Worker(session, lambda: self._announce(bus))
        bus = self.buses[session.key] = OpenBus(session, worker, Surveyor(session), AlertDetector(session))
        bus.drafts, bus.unsent = session.state.drafts(session.name), session.outbox.having(*UNSETTLED)
        session.index.on_damage = partial(worker.wake, at_once=True)
        if self._started or not session.index.file:
            self._start(bus)

    def start(self) -> None:
        """After the first paint, unless there was nothing cached to paint."""
        self._started = True
        for bus in self.buses.values():
            self._start(bus)
            self.changed(bus)

    def _start(self, bus: OpenBus) -> None:
        if not bus.running:
            bus.running = True
            bus.worker.start(bus.session.first_pull)

    def close(self, key: str) -> None:
        self.buses.pop(key).worker.stop()

    def stop(self) -> None:
        self.writer.close(wait=5)
        self._surveys.close()
        for bus in self.buses.values():
            bus.worker.stop()
        deadline = time.monotonic() + 0.2
        for bus in self.buses.values():
            bus.worker.stop(wait=max(0, deadline - time.monotonic()))
        targets = [session.target for session in self.sessions]
        if any(map(self.setup.has_reached, targets)):
            self.setup.remember_last(targets)

    def _announce(self, bus: OpenBus) -> None:
        """On the worker's thread. However often it is called, one message waits for the screen."""
        if bus.worker.status.synced:
            bus.alert_detector.begin()
        # Workers can run before the window exists. `start` looks at what they have done by then.
        if self._started and not bus.announced:
            bus.announced = True
            if not self.post(partial(self.changed, bus)):
                bus.announced = False

    def changed(self, bus: OpenBus) -> None:
        bus.announced = False
        session = bus.session
        if session.key not in self.buses or not self._started:
            return
        bus.unsent = session.outbox.having(*UNSETTLED)
        while session.notices:
            self._on_notice(f"{session.title}: {session.notices.pop(0)}")
        self._stale.add(session.key)
        self._on_change(bus)
        self._survey_soon()

    def write(
        self,
        session: Session,
        work: Callable[[], object],
        then: Callable[[], object] | None = None,
        failed: Failed | None = None,
    ) -> None:
        """Change the state in the background, then show the change."""

        def done(_: object) -> None:
            if bus := self.buses.get(session.key):
                bus.worker.wake()
                self.changed(bus)
            if then:
                then()

        self.writer.submit(work, done, failed)

    def remember(self, name: str, edit: Callable[[Any], object]) -> None:
        edit(self.remembered[name])
        self.writer.submit(partial(self.remembered.change, name, edit))

    def last_look(self) -> float | None:
        from leat_tui.desk.digest import last_look

        return min(filter(None, map(last_look, self.sessions)), default=None)

    def note_look(self) -> None:
        from leat_tui.desk.digest import note_look

        for session in self.sessions:
            self.writer.submit(partial(note_look, session))

    def read_through(self, bus: OpenBus, conversation: str, n: int) -> None:
        self.write(bus.session, partial(read_through, bus.session, conversation, n))

    def run_alert_command(self, burst: list[Alert]) -> None:
        if self.config.command:
            work = partial(run_alert_command, self.config.command, burst, self.config.timeout)
            Latest(self.post, self._on_notice).start([], work, lambda _: None)

    def clear_from_inbox(self, bus: OpenBus, item: int) -> None:
        """At once, and hidden from any survey that began before the writer had recorded it."""
        bus.clearing.add(item)
        bus.survey.inbox = [one for one in bus.survey.inbox if one.fingerprint != item]

    def dealt_with(self, bus: OpenBus, entry: Entry) -> None:
        """An item that was answered or done has been read, unless marking it would also mark earlier ones."""
        session, conversation = bus.session, conversation_of(entry.record)

        def work() -> None:
            if first_unread(session, conversation) == entry.n:
                read_through(session, conversation, entry.n)

        if bus.keeps_name or not bus.survey.clashes:
            self.write(session, work)

    def survey_now(self) -> None:
        """For a list that is opened in the moment before the first survey: it must not come up empty."""
        for bus in self.buses.values():
            if not bus.survey.authors and bus.session.index.file:
                bus.survey = Surveyor(bus.session).take()

    def survey_all(self) -> None:
        self._stale.update(self.buses)
        self._survey_soon()

    def _survey_soon(self) -> None:
        if self._stale and not self._surveying:
            self._surveying = True
            wait = self._rested_at - time.monotonic()
            timer = threading.Timer(max(0, wait), self.post, [self._survey])
            timer.daemon = True
            timer.start() if wait > 0.01 else self._survey()

    def _survey(self) -> None:
        buses, self._stale = [bus for key, bus in self.buses.items() if key in self._stale], set()
        searches = {
            title: str(one.get("query")) for title, one in self.remembered["searches"].items() if one.get("alert")
        }
        muted = set(self.remembered["muted"])
        if not self.writer.busy:
            for bus in buses:
                bus.clearing.clear()

        def work() -> list[tuple[OpenBus, Survey, list[Alert]]]:
            found, began = [], time.thread_time()
            for bus in buses:
                up_to = bus.session.index.last_n
                survey = bus.surveyor.take()
                found.append((bus, survey, bus.alert_detector.look(survey, up_to, searches, muted)))
            self._cost = time.thread_time() - began
            return found

        def failed(words: str) -> None:
            self._on_notice(words)
            self._surveyed([])

        self._surveys.submit(work, self._surveyed, failed)

    def _surveyed(self, found: list[tuple[OpenBus, Survey, list[Alert]]]) -> None:
        now = time.monotonic()
        self._surveying, self._rested_at = False, now + _SURVEY_GAP * min(10, max(1, self._cost * 10))
        for bus, survey, _ in found:
            survey.inbox = [item for item in survey.inbox if item.fingerprint not in bus.clearing]
            bus.survey = survey
            if bus.clearing:
                self._stale.add(bus.session.key)
        self._on_survey([alert for _, _, alerts in found for alert in alerts])
        self._survey_soon()
