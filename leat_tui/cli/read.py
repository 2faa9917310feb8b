"""Commands about what is new for me."""

import signal
import sys
import threading
from argparse import Namespace
from contextlib import suppress

from leat_tui.cli.opening import print_records, refresh, session_for, warn_of_ignored, warn_of_skipped
from leat_tui.cli.output import note, say, warn, warn_of
from leat_tui.desk.identity import clashes
from leat_tui.desk.reading import delivery, skip_backlog, undelivered
from leat_tui.errors import BusError, UsageError
from leat_tui.model.names import check_name
from leat_tui.sync.session import Session


def _begin(session: Session) -> None:
    refresh(session)
    warn_of_skipped(session)
    for clash in clashes(session):
        warn(clash.warning)
    for name in session.names:
        session.bus.announce(name)


def _agent_bus_reader(options: Namespace, session: Session) -> Session:
    """In Agent Bus, `read --from NAME` with no `--as` reads as NAME. Here it filters, so say so."""
    if options.sender and not options.names and not session.dialect.can("channels"):
        warn(f"reading as {session.name}, only what {options.sender} sent; use --as to read as another name")
    return session


def _deliver(session: Session, options: Namespace) -> int:
    count = 0
    for name in session.names:
        with delivery(session, name, options.sender) as numbers:
            print_records(session, numbers, options)
            sys.stdout.flush()
            count += len(numbers)
    if options.command == "read" and session.dialect.can("numbered"):
        session.state.set(f"has read {session.name}", True)
    return count


def _nothing_new(session: Session, options: Namespace) -> None:
    if not options.json:
        # Scripts written for Agent Bus look for this on standard output.
        (note if session.dialect.can("channels") else say)("(no new messages)")


def read(options: Namespace) -> None:
    with session_for(options) as session:
        _begin(_agent_bus_reader(options, session))
        if not _deliver(session, options):
            _nothing_new(session, options)
        with suppress(BusError):  # They stay owed, and go with the next sync.
            session.send_receipts()


def peek(options: Namespace) -> None:
    with session_for(options) as session:
        _begin(_agent_bus_reader(options, session))
        numbers = [n for name in session.names for n in undelivered(session, name, options.sender)]
        print_records(session, numbers, options)
        if not numbers:
            _nothing_new(session, options)


def monitor(options: Namespace) -> None:
    from leat_tui.sync.worker import Worker

    if options.interval is not None and not 0 < options.interval < 1e6:
        raise UsageError("--interval is a number of seconds above 0")
    with session_for(options, live=True) as session:
        if options.interval:
            session.config.poll = session.config.github_poll = options.interval
        _begin(session)
        started = f"has read {session.name}"
        if session.dialect.can("numbered") and not session.state.get(started):
            if not session.cursors.of(session.names):
                for name in session.names:
                    skip_backlog(session, name)
                note("starting at the newest comment")
            session.state.set(started, True)
        changed, stopping = threading.Event(), threading.Event()

        def stop(*_: object) -> None:
            # Not at once: between printing a message and recording that, it would be printed again.
            stopping.set()
            threading.Thread(target=changed.set).start()

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        worker, failure = Worker(session, changed.set), ""
        session.index.on_damage = lambda: worker.wake(at_once=True)
        ignored = session.index.memo("ignored", {})
        worker.start()
        try:
            while not stopping.is_set():
                changed.clear()
                if _deliver(session, options):
                    worker.wake()
                warn_of(session.notices)
                ignored = warn_of_ignored(session, ignored)
                if worker.status.failure != failure:
                    warn(f"{failure} (still trying)" if (failure := worker.status.failure) else "connected again")
                if not stopping.is_set():
                    changed.wait()
        finally:
            worker.stop(wait=1)
        if session.dialect.can("shared cursors"):
            session.send_receipts()


def subscribe(options: Namespace) -> None:
    with session_for(options) as session:
        session.dialect.require("channels")
        chan = check_name(options.chan.removeprefix("#"), "channel")
        session.state.subscribe(session.name, chan, options.command == "subscribe")
        note(f"{session.name} is {options.command}d {'to' if options.command == 'subscribe' else 'from'} #{chan}")
