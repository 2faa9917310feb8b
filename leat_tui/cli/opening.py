"""What the commands share: finding the bus, refreshing it, and printing its records."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from leat_tui.cli.output import ProgressLine, note, say, say_json, warn, warn_of
from leat_tui.desk.threads import linked
from leat_tui.errors import BusError, StoreError, Unreachable, UsageError
from leat_tui.model import clock
from leat_tui.model.record import as_json
from leat_tui.render.plain import as_text
from leat_tui.store.index import Entry
from leat_tui.sync.locate import Setup, Target
from leat_tui.sync.session import Session


def names_of(options: Namespace) -> tuple[str, ...]:
    speaker = getattr(options, "speaker", None)
    given = ([] if speaker is None else [speaker]) + (options.names or [])
    return tuple(name.strip() for listed in given for name in listed.split(","))


def find_targets(setup: Setup, options: Namespace, places: Sequence[str], quiet: bool = False) -> list[Target]:
    names = names_of(options)
    if places:
        targets = [setup.target(place, names, options.branch, options.use_global) for place in places]
    else:
        targets, why = setup.default_targets(names, options.branch, options.use_global, as_before="places" in options)
        for target in [] if quiet else targets:
            note(f"bus: {target.address.label} ({why})")
    return list({target.address.key: target for target in targets}.values())


@contextmanager
def sessions_for(
    options: Namespace, *, several: bool = True, live: bool = False, quiet: bool = False
) -> Iterator[list[Session]]:
    setup = Setup()
    try:
        targets = find_targets(setup, options, options.buses or (), quiet)
    finally:
        warn_of(setup.notices)
    if not targets:
        raise UsageError("no bus was named and none has been used yet: add --bus, or try `leat-tui demo`")
    if len(targets) > 1 and not several:
        raise UsageError(f"{options.command} works on one bus: choose with one --bus")
    sessions = []
    try:
        for target in targets:
            sessions.append(Session(setup, target, live=live))
            warn_of(sessions[-1].notices)
            if options.buses and not quiet and not target.address.dialect.can("channels"):
                note(f"bus: {target.address.label}")  # as Agent Bus's own commands do
        yield sessions
    finally:
        for session in sessions:
            warn_of(session.notices)
            session.close()
        if options.buses and not quiet and all(map(setup.has_reached, targets)):
            setup.remember_last([target._replace(names=()) for target in targets])


@contextmanager
def session_for(options: Namespace, *, live: bool = False) -> Iterator[Session]:
    with sessions_for(options, several=False, live=live) as (session,):
        yield session


def refresh(session: Session, *, thorough: bool = False) -> bool:
    """Pull. Offline, warn and carry on with what is cached."""
    try:
        with ProgressLine() as progress:
            session.pull(progress, thorough=thorough)
    except (Unreachable, StoreError) as error:
        if not session.index.complete:
            raise
        warn(f"showing what is cached, which may be out of date: {error}")
        return False
    finally:
        warn_of(session.notices)
    return True


def refreshed(sessions: list[Session], *, thorough: bool = False) -> list[Session]:
    """Those that can be read. Among several, a broken one is reported and hides no other."""
    usable = []
    for session in sessions:
        try:
            refresh(session, thorough=thorough)
        except BusError as error:
            if len(sessions) == 1:
                raise
            warn(f"{session.title} is left out: {error}")
        else:
            warn_of_ignored(session)
            usable.append(session)
    return usable


def warn_of_skipped(session: Session) -> None:
    index = session.index
    if counts := index.problem_counts():
        listed = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
        warn(f"lines skipped: {listed} (`leat-tui log --skipped` shows them)")
    warn_of_ignored(session)
    if warning := index.memo("warning", ""):
        warn(warning)


def warn_of_ignored(session: Session, told: dict[str, int] | None = None) -> dict[str, int]:
    """A wrong phrase must not look like silence. Counts that were `told` already are not repeated."""
    counts: dict[str, int] = session.index.memo("ignored", {})
    for reason, count in counts.items():
        if count != (told or {}).get(reason):
            warn(f"{count} comment{'s' * (count != 1)} ignored: {reason}")
    return counts


def record_json(session: Session, entry: Entry) -> dict[str, Any]:
    record = linked(session, entry).record
    return as_json(record) | ({"received": session.index.received(record)} if session.dialect.can("receipts") else {})


def print_records(session: Session, numbers: Sequence[int], options: Namespace, several: bool = False) -> None:
    for entry in session.index.each(numbers):
        if options.json:
            say_json(record_json(session, entry) | ({"bus": session.title} if several else {}))
        else:
            remarks = [f"on {session.title}"] if several else []
            if options.command == "inbox":
                remarks.append(f"waiting {clock.span(clock.now() - min(entry.time or entry.at, entry.at))}")
            if session.dialect.can("receipts") and options.command == "log":
                remarks.append("✓received" if session.index.received(entry.record) else "·waiting")
            say(as_text(linked(session, entry).record, session.config.utc, "  ".join(remarks)))
