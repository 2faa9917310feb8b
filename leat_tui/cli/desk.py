"""The operator's desk, as commands."""

import shutil
import sys
from argparse import Namespace
from itertools import groupby
from typing import Any

from leat_tui.cli.opening import print_records, refreshed, sessions_for
from leat_tui.cli.output import note, say, say_json, say_table
from leat_tui.desk import board
from leat_tui.desk import digest as digests
from leat_tui.desk.inbox import DONE, Inbox, reopen, set_aside
from leat_tui.desk.reading import UnreadCounter
from leat_tui.errors import LeatError, UsageError
from leat_tui.model import clock
from leat_tui.model.when import parse_when
from leat_tui.render.plain import sparkline
from leat_tui.render.safe import gist, safe_line
from leat_tui.sync.session import Session

_ONE_SCREEN = 22


def inbox(options: Namespace) -> int:
    if options.action and not options.ids:
        raise UsageError(f"say which: `leat-tui inbox {options.action} ID`")
    with sessions_for(options) as sessions:
        usable = refreshed(sessions)
        if options.action:
            _change_items(usable, options)
            return 0
        items = sorted((item, at) for at, session in enumerate(usable) for item in Inbox(session).items())
        for at, run in groupby(items, key=lambda pair: pair[1]):
            print_records(usable[at], [item.n for item, _ in run], options, several=len(sessions) > 1)
        if not items and not options.json:
            note("(nothing awaits you)")
    return int(usable != sessions)


def _change_items(sessions: list[Session], options: Namespace) -> None:
    chosen = []
    for record_id in options.ids:
        found = [(session, entry) for session in sessions if (entry := session.index.find(record_id))]
        if len(found) != 1:
            raise LeatError(
                f"{record_id!r} is on several buses: add --bus"
                if found
                else f"there is no record with the id {record_id!r}"
            )
        chosen += found
    for session, entry in chosen:
        if options.action == "reopen":
            reopen(session, entry.fingerprint)
        else:
            set_aside(
                session, entry.fingerprint, DONE if options.action == "done" else clock.now() + session.config.snooze
            )


def status(options: Namespace) -> None:
    """Only numbers and our own words, since a prompt or tmux would run what it found in bus text."""
    with sessions_for(options, quiet=True) as sessions:
        items = [item for session in sessions for item in Inbox(session).items()]
        counts = {
            "inbox": len(items),
            "urgent": sum(item.calm == -2 for item in items),
            "unread": sum(sum(UnreadCounter(session).count().values()) for session in sessions),
            "unsent": sum(len(session.outbox.having("queued", "refused", "vanished")) for session in sessions),
        }
        synced = all(session.index.complete for session in sessions)
    if options.json:
        say_json({**counts, "synced": synced})
    else:
        shown = [f"{name} {count}" for name, count in counts.items() if count or name == "inbox"]
        say(" · ".join(shown) if synced else "not synced yet")


def digest(options: Namespace) -> int:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 120
    with sessions_for(options) as sessions:
        utc = sessions[0].config.utc
        asked = None if options.since is None else parse_when(options.since, utc)
        for session in (usable := refreshed(sessions)):
            since = (digests.last_look(session) or clock.now() - clock.DAY) if asked is None else asked
            facts = digests.digest(session, since)
            if options.json:
                for fact in facts:
                    say_json({"kind": fact.kind, **fact.details, "text": fact.text, "bus": session.title})
                continue
            say(f"{safe_line(session.title)} since {clock.full(since, utc)}" + ("" if facts else ": nothing to report"))
            for kind, shown, rest in digests.sections(facts, _ONE_SCREEN // len(usable)):
                say(digests.HEADINGS[kind] + (f" ({len(shown)} of {len(shown) + len(rest)})" if rest else ""))
                for fact in shown:
                    say("  " + safe_line(fact.text, max(20, width - 2)))
    return int(usable != sessions)


def who(options: Namespace) -> int:
    with sessions_for(options) as sessions:
        table = [["NAME", "ROLE", "SENT", "LAST ACTIVE", "LAST 24 H", "NOT RECEIVED", "UNANSWERED", "STATE"]]
        for session in (usable := refreshed(sessions, thorough=True)):
            for agent in board.agents(session):
                if options.json:
                    say_json(_who_json(session, agent))
                    continue
                state = gist(agent.state.record.text, 60) if agent.state else "listening" * agent.listening
                table.append([
                    safe_line(agent.name), safe_line(agent.role, 20), str(agent.sent),
                    clock.ago(agent.active) if agent.active else "-", sparkline(agent.activity),
                    "-" if agent.unreceived is None else str(agent.unreceived), str(len(agent.owes)), state,
                ])  # fmt: skip
        if not options.json:
            say_table(table) if table[1:] else say("(nobody here yet)")
    return int(usable != sessions)


def _who_json(session: Session, agent: board.Agent) -> dict[str, Any]:
    """The camel-case names are Agent Bus's own."""
    last = agent.last.record if agent.last else None
    return {
        "name": agent.name,
        "sent": agent.sent,
        "lastId" if session.dialect.can("numbered") else "lastSeq": (last and last.seq) or 0,
        "lastTs": last and last.ts,
        "lastSeen": agent.seen and clock.stamp(round(agent.seen, 3), "milliseconds"),
        "bell": agent.listening,
        "role": agent.role,
        "activity": agent.activity,
        "state": agent.state and agent.state.record.text,
        "unreceived": agent.unreceived,
        "unanswered": [request.id for request in agent.owes],
        "bus": session.title,
    }
