"""Commands that look at history. None moves a cursor."""

import sys
from argparse import Namespace
from pathlib import Path

from leat_tui.buses.leat import wire
from leat_tui.cli.opening import print_records, refresh, refreshed, session_for, sessions_for, warn_of_skipped
from leat_tui.cli.output import ProgressLine, note, say, say_json
from leat_tui.desk import search as searching
from leat_tui.desk import slots
from leat_tui.desk.threads import require_record, thread
from leat_tui.errors import UsageError
from leat_tui.model.jsontext import whole
from leat_tui.model.names import channel_key, check_name, dm_key
from leat_tui.model.query import parse_query
from leat_tui.model.when import parse_when
from leat_tui.render.export import export_lines, write_export
from leat_tui.render.plain import as_text
from leat_tui.render.safe import safe_line
from leat_tui.sync.session import Session


def _channel(session: Session, options: Namespace) -> str:
    if options.chan is None:
        return ""
    session.dialect.require("channels")
    return check_name(options.chan.removeprefix("#"), "channel")


def log(options: Namespace) -> None:
    with session_for(options) as session:
        chan = _channel(session, options)
        since = parse_when(options.since, session.config.utc) if options.since else None
        if options.limit is not None and options.limit < 1:
            raise UsageError("--limit is a number above 0")
        refresh(session, thorough=True)
        if options.skipped:
            return _print_skipped(session, options)
        warn_of_skipped(session)
        filters = {
            "sender = ?": options.sender,
            "recipient = ?": options.to,
            "tag = ?": options.tag,
            "coalesce(type, 'message') = ?": options.type,
            "conversation = ?": chan and session.index.conversation_id(channel_key(chan)),
            "coalesce(time, at) >= ?": since,
        }
        wanted = {sql: whole(value) if isinstance(value, str) else value for sql, value in filters.items() if value}
        found = session.index.numbers(f"SELECT n FROM records WHERE {' AND '.join(wanted) or 1}", *wanted.values())
        print_records(session, searching.oldest_first(session, found)[-(options.limit or 0) :], options)


def _print_skipped(session: Session, options: Namespace) -> None:
    for lane, line, kind, reason, excerpt in session.index.problems(-1):
        text = excerpt.decode("utf-8", "replace")
        if options.json:
            say_json({"lane": lane, "line": line, "kind": kind, "reason": reason, "text": text})
        else:
            say(f"{safe_line(lane)}:{line}  {kind}: {safe_line(reason)}\n    {safe_line(text)}")


def collect(options: Namespace) -> None:
    with session_for(options) as session:
        session.dialect.require("state")
        chan = _channel(session, options)
        refresh(session)
        print_records(session, slots.collect(session, options.type or "", chan), options)


def search(options: Namespace) -> int:
    with sessions_for(options) as sessions:
        query = parse_query(" ".join(options.query), sessions[0].config.utc)
        for session in (usable := refreshed(sessions)):
            found = searching.oldest_first(session, searching.search(session, query))
            print_records(session, found, options, several=len(sessions) > 1)
    return int(usable != sessions)


def export(options: Namespace) -> None:
    if sum(choice is not None for choice in (options.chan, options.dm, options.thread)) > 1:
        raise UsageError("give only one of --chan, --dm and --thread")
    with session_for(options) as session:
        typed = " ".join(options.query)
        query, chan = parse_query(typed, session.config.utc), _channel(session, options)
        conversation = channel_key(chan) if chan else None
        if options.dm is not None:
            one, _, other = options.dm.partition(",")
            conversation = dm_key(check_name(one), check_name(other or session.name))
        refresh(session)
        found = searching.search(session, query, conversation)
        if options.thread is not None:
            found = sorted(set(found) & set(thread(session, require_record(session, options.thread))))
        title = " ".join(filter(None, [session.title, conversation, options.thread, typed]))
        jsonl = options.format == "jsonl" or (
            not options.format and (options.json or str(options.output).endswith(".jsonl"))
        )
        entries = ((session, entry) for entry in session.index.each(searching.oldest_first(session, found)))
        lines = export_lines(entries, title, jsonl)
        if options.output:
            write_export(Path(options.output), lines)
            note(f"wrote {len(found):,} records to {options.output}")
        else:
            for line in lines:
                say(line)


def history(options: Namespace) -> None:
    from leat_tui.sync.past import lane_history

    with session_for(options) as session, ProgressLine() as progress:
        session.dialect.require("history")
        lane = wire.lane_path(check_name(options.author), _channel(session, options))
        rows = list(lane_history(session, lane, progress))
        progress("")
        for row in rows:
            if options.json:
                say_json(row)
            else:
                remark = f"commit {row['commit'][:10]} by {safe_line(row['commit_author'])} at {row['commit_time']}"
                remark += "  (since removed or changed)" * row["removed"]
                say(as_text(wire.parse(lane, options.author, row), session.config.utc, remark))
        if not rows:
            note(f"{lane} has never held a record")


def audit(options: Namespace) -> int:
    from leat_tui.sync import past

    with session_for(options) as session, ProgressLine() as progress:
        rows = list(past.audit(session, progress))
    findings = sum(row["level"] == "finding" for row in rows)
    for row in sorted(rows, key=lambda row: row["level"]):
        if options.json:
            say_json(row)
        else:
            place = row["lane"] + (f":{row['line']}" if row["line"] else "")
            kind = row["kind"] if row["level"] == "finding" else f"note ({row['kind']})"
            say(
                safe_line(f"{kind}  {place}  commit {row['commit']}  {row['id']}") + f"\n    {safe_line(row['detail'])}"
            )
    sys.stdout.flush()
    (note if options.json else say)(f"{findings} finding{'s' * (findings != 1)}" if findings else "clean: no findings")
    return 1 if findings else 0
