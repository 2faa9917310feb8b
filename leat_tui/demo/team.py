"""The demo's bus, and the scripted team that keeps talking on it through the real write path."""

import random
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from leat_tui.buses.leat import objects
from leat_tui.buses.leat.local import LocalSource
from leat_tui.buses.protocol import BusContext
from leat_tui.demo.night import HOURS, WORKERS, chatter, night
from leat_tui.desk.replies import as_reply
from leat_tui.errors import LeatError
from leat_tui.model import clock
from leat_tui.model.draft import Draft, Outgoing
from leat_tui.model.record import Record
from leat_tui.service.service import Service
from leat_tui.settings.home import Home
from leat_tui.sync.create import create_bus
from leat_tui.sync.locate import Setup
from leat_tui.sync.session import Session

TITLE = "demo (scripted)"
_REPLIES = {"yes": "Yes, go ahead.", "no": "No, leave it as it is.", "later": "Not now. Ask me again this afternoon."}
_TOPICS = {"general": "A scripted team building mill-map", "ops": "Deploys and anything that can't be undone"}
_ANSWERS = ["Understood, on it.", "Thanks. I'll report back when it's done.", "Noted, and passed on to the team."]


def make_demo(user: Setup, folder: Path, names: tuple[str, ...] = (), exchanges: int = 400) -> Session:
    """The user's themes and keys apply, and nothing of theirs is written to."""
    config = replace(user.config, replies=user.config.replies or _REPLIES, command=())
    setup = Setup(Home(user.home.config, folder / "state", folder / "cache"), config)
    target = create_bus(setup, str(folder / "bus.git"), "leat", names or ("operator", "envoy"))
    session = Session(setup, target._replace(title=TITLE), live=True)
    _write_history(session, night(clock.now(), session.name, exchanges))
    session.state.set(f"last look {session.name}", int(clock.now() - HOURS * clock.HOUR))
    return session


def _write_history(session: Session, drafts: list[Draft]) -> None:
    """A commit for each author, made directly: a push for each message would take a minute."""
    source = LocalSource(
        Path(session.address.location), BusContext(session.address, session.cache, session.state, session.config)
    )
    with source.opened():
        tip = None
        files = {f"channels/{chan}/.topic": topic.encode() for chan, topic in _TOPICS.items()}
        for sender in dict.fromkeys(draft.sender for draft in drafts):
            theirs = [draft for draft in drafts if draft.sender == sender]
            lanes = objects.by_lane([Outgoing(number, draft) for number, draft in enumerate(theirs)])
            files |= {path: objects.addition(b"", posts).lines for path, posts in lanes.items()}
            blobs = {path: objects.new_object(objects.BLOB, data, "sha1") for path, data in files.items()}
            made = objects.make_commit(source.read, tip, blobs, theirs[-1:], "sha1")
            source.store(made)
            files, tip = {}, made[-1].sha
        source.move_branch("main", None, tip or "")


class Team:
    def __init__(self, user: Session, folder: Path) -> None:
        self._human = user.names
        self._session = Session(Setup(Home.at(folder / "team")), user.target._replace(names=("lead",)))
        self._chance, self._heard = random.Random(), 0
        self._script: list[Draft] = []

    def listen(self) -> None:
        """Answer whatever the human has written since the last time."""
        session = self._session
        session.pull()
        fresh = list(session.index.each(range(self._heard + 1, session.index.last_n + 1))) if self._heard else []
        self._heard = session.index.last_n
        for entry in fresh:
            if entry.record.sender in self._human and entry.record.to not in self._human:
                session.queue(self._answer(entry.record))
        session.flush(5)

    def _answer(self, record: Record) -> list[Draft]:
        text = f"{self._chance.choice(_ANSWERS)} (scripted reply)"
        draft = (
            Draft("lead", chan=record.chan, text=text) if record.chan else Draft(record.to, record.sender, text=text)
        )
        return as_reply(self._session, [draft], record)[:1]

    def talk(self) -> None:
        self._script = self._script or chatter(self._chance, 0, WORKERS)
        self._session.queue([replace(self._script.pop(0), created=clock.now())])
        self._session.flush(5)

    def run(self, stop: threading.Event) -> None:
        beats = 0
        while not stop.is_set():
            with suppress(LeatError):
                self.listen()
                if beats % 4 == 2:
                    self.talk()
            beats += 1
            stop.wait(1)
        self._session.close()


@contextmanager
def running_demo(user: Setup, names: tuple[str, ...]) -> Iterator[Service]:
    with tempfile.TemporaryDirectory(prefix="leat-tui-demo-", ignore_cleanup_errors=True) as name:
        folder, stop = Path(name).resolve(), threading.Event()
        session = make_demo(user, folder, names)
        thread = threading.Thread(target=Team(session, folder).run, args=[stop], daemon=True)
        thread.start()
        try:
            service = Service(session.setup)
            service.open(session.target, live=True)
            yield service
        finally:
            stop.set()
            thread.join(0.5)
