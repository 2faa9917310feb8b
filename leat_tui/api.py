"""The Python API: a bus with no screen. It shares its cursors and outbox with the app and the commands."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Self, TypeVar

from leat_tui.errors import BusError, IndexDamaged, LeatError
from leat_tui.model.draft import Draft
from leat_tui.model.names import check_name
from leat_tui.model.record import Record

if TYPE_CHECKING:
    from leat_tui.sync.session import Session

Result = TypeVar("Result")

# Imports inside functions keep `import leat_tui`, which every command pays for, quick.


def connect(bus: str | PathLike[str], name: str | None = None, *, branch: str | None = None) -> "Client":
    """Open a bus, named as on the command line. `name` defaults to the configured one, or `operator`."""
    from leat_tui.sync.locate import Setup
    from leat_tui.sync.session import Session

    setup = Setup()
    return Client(Session(setup, setup.target(fspath(bus), () if name is None else (name,), branch or "")))


class Client:
    """Made by `connect`. Use it from one thread at a time, and close it or use `with`.

    What the app would show as a notice, such as a rewritten lane, goes to the `leat_tui` logger as a warning.
    """

    def __init__(self, _session: "Session") -> None:
        self._session = _session
        self._log_notices()

    def _run(self, work: Callable[[], Result]) -> Result:
        try:
            return work()
        except IndexDamaged:
            return work()  # The index has been dropped, and the pull rebuilds it.
        finally:
            self._log_notices()

    def _log_notices(self) -> None:
        import logging

        for notices in (self._session.setup.notices, self._session.notices):
            while notices:
                logging.getLogger("leat_tui").warning("%s", notices.pop(0))

    def publish(
        self,
        body: Any,
        *,
        to: str | None = None,
        chan: str | None = None,
        type: str = "message",
        key: str | None = None,
        ttl: int | None = None,
    ) -> Record:
        """Write a record, and return it once it is on the bus.

        A string with the type `message` becomes the chat body that every agent reads, with `key` as its
        tag. Any other body is written as it is. Raises `Queued` if the record is waiting in the outbox.
        """
        from leat_tui.buses.leat import wire
        from leat_tui.desk.sending import send_now

        session = self._session
        draft = Draft(session.name, to or "", (chan or "").removeprefix("#"), ttl=ttl, type=type)
        if isinstance(body, str) and type == "message":
            draft = replace(draft, text=body, tag=key or "")
        else:
            draft = replace(draft, verbatim=True, body=body, key=key or "")
        (sent,) = self._run(lambda: send_now(session, [draft]))
        if session.dialect is wire.LEAT and sent.seq is not None:
            return wire.parse(wire.lane_path(draft.sender, draft.chan), draft.sender, wire.envelope(draft, sent.seq))
        with suppress(LeatError):  # It is on the bus, so nothing from here on is a failure to publish.
            session.pull()
            if entry := session.index.find(sent.record_id):
                return entry.record
        return Record("", type, draft.sender, draft.to, draft.chan, sent.record_id, "", sent.seq, draft.text)

    def receive(self) -> list[Record]:
        """New records for me: DMs and subscribed channels, of every type. Each is returned once."""
        from leat_tui.desk.reading import delivery

        session = self._session

        def deliver() -> list[Record]:
            session.pull()
            with delivery(session, session.name) as numbers:
                return [entry.record for entry in session.index.each(numbers)]

        records = self._run(deliver)
        with suppress(BusError):
            session.send_receipts()
        return records

    def subscribe(self, chan: str) -> None:
        """Have `receive` deliver this channel, from its start. It is remembered."""
        self._subscribe(chan, True)

    def unsubscribe(self, chan: str) -> None:
        self._subscribe(chan, False)

    def _subscribe(self, chan: str, wanted: bool) -> None:
        self._session.dialect.require("channels")
        self._session.state.subscribe(self._session.name, check_name(chan.removeprefix("#"), "channel"), wanted)

    def collect(self, *, type: str | None = None, chan: str | None = None) -> list[Record]:
        """The latest record for each author and key. Moves no cursor."""
        from leat_tui.desk.slots import collect

        session = self._session
        session.dialect.require("state")

        def latest() -> list[Record]:
            session.pull()
            numbers = collect(session, type or "", (chan or "").removeprefix("#"))
            return [entry.record for entry in session.index.each(numbers)]

        return self._run(latest)

    def flush(self) -> None:
        """Send what an earlier `Queued` left in the outbox."""
        self._run(lambda: self._session.flush(30))

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
