"""Gathering what is shown around a message: its parent, its recipients and their receipts."""

from leat_tui.desk.feeds import FeedItem
from leat_tui.desk.threads import acknowledgers, copies, linked
from leat_tui.model import clock
from leat_tui.model.draft import Outgoing
from leat_tui.model.record import conversation_of, destination
from leat_tui.render.lines import Line
from leat_tui.render.message import MessageContext
from leat_tui.render.safe import gist, safe, safe_line


def context_of(item: FeedItem, kind: str, name_bus: bool, remedies: str) -> MessageContext:
    """`kind` is the view's. `remedies` names the keys for an unsent message."""
    session, entry = item.session, item.entry
    record = entry.record if item.outgoing else linked(session, entry).record
    parent = session.index.find(record.reply_to) if record.reply_to else None
    is_reply = parent is not None
    to, remarks = destination(record), []
    if item.outgoing:
        remarks = _unsent(item.outgoing, remedies)
    elif session.dialect.can("receipts"):
        sent = copies(session, entry) if kind in ("all", "lane") else [entry]
        to = ", ".join(one.record.to for one in sent)
        for one in sent:
            who = f"{safe_line(one.record.to, 40)} " if len(sent) > 1 else ""
            # The same width either way, so that a receipt never moves the text below it.
            got = session.index.received(one.record)
            remarks.append((f"✓ {who}received ", "success") if got else (f"○ {who}waiting  ", "muted"))
    elif names := acknowledgers(session, entry):
        remarks = [(f"✓✓ acknowledged by {safe_line(', '.join(names), 200)}", "success")]
    elif record.sender in session.names:
        remarks = [("✓ sent", "success")]
    if kind == "inbox":
        remarks = [(f"waiting {clock.span(clock.now() - min(entry.at, entry.time or entry.at))}", "warning")]
        # Only what came just before is context. Something from long ago would mislead.
        earlier = "r.conversation = ? AND r.n < ? AND r.type IS NULL ORDER BY r.n DESC LIMIT 1"
        number = session.index.conversation_id(conversation_of(record))
        before = session.index.entries(earlier, number, entry.n, hint="INDEXED BY by_conversation")
        if not parent and before and entry.at - before[0].at < 12 * clock.HOUR:
            parent = before[0]
    quoted = (parent.record.sender, gist(parent.record.text)) if parent else None
    return MessageContext(
        entry.time, entry.at, to, session.names, session.title if name_bus else "", quoted, not is_reply, tuple(remarks)
    )


def _unsent(outgoing: Outgoing, remedies: str) -> Line:
    if outgoing.status == "queued":
        return [("◌ queued", "warning")]
    if outgoing.status == "sent":
        return [("✓ sent", "success")]
    why = f"refused: {safe(outgoing.error).expandtabs(4)}" if outgoing.status == "refused" else "vanished from the bus"
    return [(f"✗ {why}", "error+bold"), (f"  {remedies}", "muted")]
