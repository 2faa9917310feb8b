"""Commands that write to a bus."""

import json
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from leat_tui.buses.directory.attachments import attach, with_pointer
from leat_tui.buses.protocol import OverBudget
from leat_tui.cli.opening import refresh, session_for, sessions_for, warn_of_skipped
from leat_tui.cli.output import ProgressLine, note, say, say_json, warn
from leat_tui.desk.identity import clashes
from leat_tui.desk.replies import as_reply, name_asked, reply_address
from leat_tui.desk.sending import PATIENCE, send_now
from leat_tui.desk.threads import require_record
from leat_tui.errors import BusError, LeatError, Queued, StoreError, Unreachable, UsageError
from leat_tui.model.draft import Draft, Outgoing
from leat_tui.model.jsontext import MAX_RECORD_BYTES, TOO_DEEP, TOO_LARGE
from leat_tui.model.names import DEFAULT_NAME
from leat_tui.render.safe import gist
from leat_tui.sync.session import Session

_QUICK_LOOK_BYTES = 5_000_000


def _standard_input() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    data = sys.stdin.buffer.read(MAX_RECORD_BYTES + 1)
    if len(data) > MAX_RECORD_BYTES:
        raise LeatError(f"the message is {TOO_LARGE}")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LeatError("standard input is not UTF-8 text") from None


def _recipients(options: Namespace) -> list[tuple[str, str]]:
    """(to, chan) for each."""
    if options.to is not None and options.chan is not None:
        raise UsageError("give --to or --chan, not both")
    if options.chan is not None:
        return [("", options.chan.removeprefix("#"))]
    return [(name, "") for name in dict.fromkeys(map(str.strip, (options.to or "").split(","))) if name]


def send(options: Namespace) -> None:
    recipients = _recipients(options)
    if not recipients and not options.reply_to:
        raise UsageError("say where it goes: --to NAME, --chan NAME or --reply-to ID")
    if options.body is not None and options.text:
        raise UsageError("give the text once: as an argument, or with --body")
    if not hasattr(options, "said"):  # Standard input can be read only once, and a command may be run again.
        given = options.body if options.body is not None else " ".join(options.text)
        options.said = given or _standard_input().replace("\r\n", "\n").rstrip("\n")
    with session_for(options) as session:
        parent, sender = None, session.name
        if options.reply_to:
            refresh(session)
            # With a recipient given, an id that we lack may be one that only an agent knows.
            parent = session.index.find(options.reply_to) if recipients else require_record(session, options.reply_to)
            if parent:
                sender = name_asked(session, parent.record)
                recipients = recipients or [reply_address(session, parent.record)]
            else:
                warn(f"there is no record with the id {options.reply_to!r} here; replying to it all the same")

        def drafts(text: str) -> list[Draft]:
            details = (text, options.tag, options.reply_to or "", options.priority, options.ttl)
            made = [session.checked(Draft(sender, to, chan, *details)) for to, chan in recipients]
            return as_reply(session, made, parent.record) if parent else made

        text = options.said
        if options.attach:
            session.dialect.require("attachments")
            drafts(text or "attachment")
            copy = attach(Path(session.address.location), Path(options.attach))
            note(f"attached: {copy}")
            text = with_pointer(text, copy)
        ready = drafts(text)
        _warn_before_sending(session, ready)
        _report(session, send_now(session, ready, parent.fingerprint if parent else None), options)


def _warn_before_sending(session: Session, drafts: list[Draft]) -> None:
    has_presence = session.dialect.can("presence")
    if has_presence or session.names != (DEFAULT_NAME,):
        # Only for the warnings. If the bus can't be read, the send says so.
        with suppress(BusError, StoreError, OverBudget):
            session.pull(wait=2, budget=_QUICK_LOOK_BYTES)
    for clash in clashes(session):
        warn(clash.warning)
    if has_presence and session.index.complete:
        _note_strangers(session, drafts)


def _note_strangers(session: Session, drafts: list[Draft]) -> None:
    known = {*session.index.memo("presence", {}), *(stream.sender for stream in session.index.streams())}
    for draft in drafts:
        if draft.to not in known:
            warn(f"note: {draft.to} has never been seen on this bus; the message waits there for them")


def publish(options: Namespace) -> None:
    recipients = _recipients(options)
    if not recipients:
        raise UsageError("say where it goes: --to NAME or --chan NAME")
    if not hasattr(options, "said"):
        options.said = _standard_input() if options.body in (None, "-") else options.body
    try:
        body = json.loads(options.said)
    except RecursionError:
        raise LeatError(f"the body is {TOO_DEEP}") from None
    except ValueError as error:
        raise UsageError(f"the body is not JSON: {error}") from None
    with session_for(options) as session:
        drafts = [
            Draft(session.name, to, chan, ttl=options.ttl, type=options.type, key=options.key, verbatim=True, body=body)
            for to, chan in recipients
        ]
        _report(session, send_now(session, drafts), options)


def _report(session: Session, sent: list[Outgoing], options: Namespace) -> None:
    for one in sent:
        draft = one.draft
        if not options.json:
            say(f"sent {one.record_id}  {draft.sender} → {draft.to or '#' + draft.chan}")
            continue
        where = {"to": draft.to} if draft.to else {"chan": draft.chan}
        row = {"sent": one.seq, "from": draft.sender, **where, "id": one.record_id, "seq": one.seq, "text": draft.text}
        if session.dialect.can("numbered"):
            row |= {"id": one.seq, "issue": int(session.address.part or session.state.get("issue"))}
        say_json(row)


def sync(options: Namespace) -> int:
    with sessions_for(options) as sessions:
        codes = []
        for session in sessions:
            try:
                _sync_one(session, options)
            except LeatError as error:
                warn(str(error))
                codes.append(error.exit_code)
        return min(codes, default=0)


def _sync_one(session: Session, options: Namespace) -> None:
    waiting = [one.number for one in session.outbox.having("queued")]
    try:
        session.flush(PATIENCE)
    except Unreachable as error:
        raise Queued(f"{len(session.outbox.having('queued'))} queued, not yet on the bus: {error}") from None
    with ProgressLine() as progress:
        session.pull(progress)
    session.send_receipts()
    warn_of_skipped(session)
    outcome = session.outbox.numbered(waiting)
    records = sum(stream.records for stream in session.index.streams())
    sent = sum(one.status in ("sent", "seen") for one in outcome)
    if options.json:
        say_json({"bus": session.address.label, "records": records, "sent": sent})
    else:
        say(f"{session.address.label}: {records:,} records, {sent} sent from the outbox")
    for one in session.outbox.having("vanished"):
        warn(
            f"vanished from the bus: {gist(one.draft.text, 80)!r}. `leat-tui outbox retry {one.number}` sends it again"
        )
    for one in outcome:
        if one.status == "refused":
            raise LeatError(f"the bus refused a message: {one.error}\n`leat-tui outbox` lists it, to retry or discard")


def outbox(options: Namespace) -> None:
    with session_for(options) as session:
        if options.action and not 0 < (options.number or 0) < 2**63:
            raise UsageError(f"say which: `leat-tui outbox {options.action} NUMBER`")
        if options.action == "retry":
            if not session.outbox.retry(options.number):
                raise LeatError(f"there is no refused or vanished message numbered {options.number}")
            _sync_one(session, options)
        elif options.action == "discard":
            if not session.outbox.withdraw(options.number):
                raise LeatError(f"message {options.number} is not in the outbox, or may already be on the bus")
        else:
            for one in session.outbox.having("queued", "refused", "vanished"):
                draft, target = one.draft, one.draft.to or "#" + one.draft.chan
                if options.json:
                    row = {"number": one.number, "status": one.status, "error": one.error, "from": draft.sender}
                    say_json(row | {"to": target, "text": draft.text})
                else:
                    why = f" ({gist(one.error)})" if one.error else ""
                    say(f"{one.number}  {one.status}{why}  {draft.sender} → {target}  {gist(draft.text)}")
