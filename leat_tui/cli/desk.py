"""The operator's desk, as commands."""

import shutil
import sys
from argparse import Namespace
from collections import Counter
from itertools import groupby
from typing import Any

from leat_tui.buses.features import Feature
from leat_tui.cli.opening import exit_code, print_records, refreshed, service_for
from leat_tui.cli.output import note, say, say_json, say_table
from leat_tui.desk import board
from leat_tui.desk import digest as digests
from leat_tui.errors import LeatError, UsageError
from leat_tui.model import clock
from leat_tui.model.when import parse_when
from leat_tui.render.plain import sparkline
from leat_tui.render.safe import gist, safe_line
from leat_tui.service.bus import BusService

_ONE_SCREEN = 22


def inbox(options: Namespace) -> int:
    if options.action and not options.ids:
        raise UsageError(f"say which: `leat-tui inbox {options.action} ID`")
    with service_for(options) as service:
        usable = refreshed(service)
        if options.action:
            _change_items(usable, options)
            return 0
        items = sorted((item.rank, item.n, at) for at, bus in enumerate(usable) for item in bus.inbox.items())
        for at, run in groupby(items, key=lambda item: item[2]):
            print_records(usable[at], [n for _, n, _ in run], options, several=len(service.buses) > 1)
        if not items and not options.json:
            note("(nothing awaits you)")
        return exit_code(service, usable)


def _change_items(buses: list[BusService], options: Namespace) -> None:
    chosen = []
    for record_id in options.ids:
        found = [(bus, entry) for bus in buses if (entry := bus.store.index.find(record_id))]
        if len(found) != 1:
            raise LeatError(
                f"{record_id!r} is on several buses: add --bus"
                if found
                else f"there is no record with the id {record_id!r}"
            )
        chosen += found
    for bus, entry in chosen:
        {"done": bus.inbox.done, "snooze": bus.inbox.snooze, "reopen": bus.inbox.reopen}[options.action](entry)
    for bus in buses:
        bus.syncing.send_receipts()


def status(options: Namespace) -> None:
    """Only numbers and our own words, since a prompt or tmux would run what it found in bus text."""
    with service_for(options) as service:
        counts: Counter[str] = Counter()
        for bus in service.buses.values():
            counts.update(bus.team.counts())
        synced = all(bus.store.index.complete for bus in service.buses.values())
    if options.json:
        say_json({**counts, "synced": synced})
    else:
        shown = [f"{name} {count}" for name, count in counts.items() if count or name == "inbox"]
        say(" · ".join(shown) if synced else "not synced yet")


def digest(options: Namespace) -> int:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 120
    with service_for(options) as service:
        utc = service.config.utc
        asked = None if options.since is None else parse_when(options.since, utc)
        for bus in (usable := refreshed(service)):
            since, facts = bus.team.digest(asked)
            if options.json:
                for fact in facts:
                    say_json({"kind": fact.kind, **fact.details, "text": fact.text, "bus": bus.store.title})
                continue
            say(
                f"{safe_line(bus.store.title)} since {clock.full(since, utc)}"
                + ("" if facts else ": nothing to report")
            )
            for kind, shown, rest in digests.sections(facts, _ONE_SCREEN // len(usable)):
                say(digests.HEADINGS[kind] + (f" ({len(shown)} of {len(shown) + len(rest)})" if rest else ""))
                for fact in shown:
                    say("  " + safe_line(fact.text, max(20, width - 2)))
        return exit_code(service, usable)


def who(options: Namespace) -> int:
    with service_for(options) as service:
        table = [["NAME", "ROLE", "SENT", "LAST ACTIVE", "LAST 24 H", "NOT RECEIVED", "UNANSWERED", "STATE"]]
        for bus in (usable := refreshed(service, thorough=True)):
            for agent in bus.team.agents():
                if options.json:
                    say_json(_who_json(bus, agent))
                    continue
                state = gist(agent.state.record.text, 60) if agent.state else "listening" * agent.listening
                table.append([
                    safe_line(agent.name), safe_line(agent.role, 20), str(agent.sent),
                    clock.ago(agent.active) if agent.active else "-", sparkline(agent.activity),
                    "-" if agent.unreceived is None else str(agent.unreceived), str(len(agent.owes)), state,
                ])  # fmt: skip
        if not options.json:
            say_table(table) if table[1:] else say("(nobody here yet)")
        return exit_code(service, usable)


def _who_json(bus: BusService, agent: board.Agent) -> dict[str, Any]:
    """The camel-case names are Agent Bus's own."""
    last = agent.last.record if agent.last else None
    return {
        "name": agent.name,
        "sent": agent.sent,
        "lastId" if bus.store.dialect.can(Feature.SERVER_NUMBERS) else "lastSeq": (last and last.seq) or 0,
        "lastTs": last and last.ts,
        "lastSeen": agent.seen and clock.stamp(round(agent.seen, 3), "milliseconds"),
        "bell": agent.listening,
        "role": agent.role,
        "activity": agent.activity,
        "state": agent.state and agent.state.record.text,
        "unreceived": agent.unreceived,
        "unanswered": [request.id for request in agent.owes],
        "bus": bus.store.title,
    }
