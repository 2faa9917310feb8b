"""What can be done with the selected message."""

from functools import partial
from pathlib import Path

from leat_tui.buses.directory.attachments import pointer_in, read_attachment
from leat_tui.desk import reading
from leat_tui.desk.threads import linked
from leat_tui.desk.views import Link, View
from leat_tui.errors import LeatError
from leat_tui.model import clock
from leat_tui.model.record import conversation_of, destination
from leat_tui.render.emphasis import emphasise, highlight_file
from leat_tui.render.lines import Line
from leat_tui.render.plain import full_text
from leat_tui.render.safe import safe, safe_json, safe_line
from leat_tui.ui.actions.choosing import read, selected, selected_record, view_meant
from leat_tui.ui.content.timeline_page import TimelinePage
from leat_tui.ui.window import Window


def thread(window: Window) -> None:
    item = selected_record(window)
    if not item.entry.record.id:
        raise LeatError("this record has no id, so it has no thread")
    view, panes = View("thread", item.session.key, item.entry.record.id), window.panes
    if beside := next((pane for pane in panes.order if pane.view.kind == "thread"), None):
        panes.choose(beside)
        beside.open(view, instead=True)
    elif not panes.split(panes.current.box.width >= 60, view):
        window.go(Link(view))
    window.navigated()


def parent(window: Window) -> None:
    item = selected(window)
    session = item.session
    wanted = linked(session, item.entry).record.reply_to
    found = session.index.find(wanted) if wanted else None
    if found is None:
        raise LeatError(f"the message answered, {wanted}, is not on this bus" if wanted else "this is not a reply")
    view = window.panes.current.view
    stays = view.kind == "all" or (view.kind == "conversation" and view.subject == conversation_of(found.record))
    if view.kind != "thread":
        elsewhere = View("conversation", session.key, conversation_of(found.record))
        window.go(Link(view if stays else elsewhere if elsewhere.subject else View("all")), looking=True)
    window.show_entry(session, found)


def fold(window: Window) -> None:
    item, pane = selected(window), window.panes.current
    assert pane.timeline
    pane.timeline.unfolded ^= {item.entry.fingerprint}
    above = next((y for y, one in enumerate(pane.timeline.shown) if one.item.key == item.key), 0)
    pane.timeline.go_to(item.key, select=True, lines_above=above)
    pane.redraw()


def inspect(window: Window) -> None:
    item, utc = selected(window), window.utc
    entry, record = item.entry, item.entry.record
    facts = {
        "from": record.sender,
        "to": destination(record),
        "time": clock.full(entry.time, utc),
        "id": record.id,
        "lane": f"{record.lane}, line {entry.line}" if record.lane else "not on the bus yet",
        "bus": item.session.title,
        "sig": "present, and not checked by anything" if record.fields.get("sig") else "",
    }

    def paragraphs() -> list[Line]:
        head: list[Line] = [
            [(f"{name:<5}", "muted"), (safe_line(value), "text")] for name, value in facts.items() if value
        ]
        text = safe(full_text(record)).expandtabs(4)
        body = emphasise(text) if len(text) < 100_000 else [(text, "text")]
        return [*head, [], body, [], [("The record", "muted+bold")], [(safe_json(record.fields, indent=2), "code")]]

    read(window, "Inspector", paragraphs, safe_json(record.fields))


def copy(window: Window) -> None:
    timeline = window.panes.current.timeline
    window.copy((timeline and timeline.marked_text()) or safe(selected(window).entry.record.text))


def attachment(window: Window) -> None:
    item = selected(window)
    item.session.dialect.require("attachments")
    if not (pointer := pointer_in(item.entry.record.text)):
        raise LeatError("this message has no attachment")

    def paragraphs() -> list[Line]:
        path, text = read_attachment(Path(item.session.address.location), pointer)
        return [highlight_file(path.name, safe(text).expandtabs(4))]

    read(window, pointer.rpartition("/")[2], paragraphs)


def mark_read(window: Window) -> None:
    view = view_meant(window)
    if view.kind not in ("conversation", "lane"):
        item = selected_record(window)
        view = View("conversation", item.session.key, conversation_of(item.entry.record))
    session = window.hub.buses[view.bus].session
    what = (view.subject, "") if view.kind == "conversation" else (None, view.subject)
    window.hub.write(session, partial(reading.mark_read, session, *what))
    window.tell("Marked read.")


def mark_all_read(window: Window) -> None:
    for bus in window.hub.buses.values():
        if any(clash.live for clash in bus.survey.clashes) and not bus.keeps_name:
            raise LeatError(bus.survey.clashes[0].warning)
    for session in window.hub.sessions:
        window.hub.write(session, partial(reading.mark_read, session))
    window.tell("Everything is marked read.")


def mark_unread(window: Window) -> None:
    item = selected_record(window)
    session, conversation = item.session, conversation_of(item.entry.record)
    for pane in window.panes.order:
        if isinstance(pane.page, TimelinePage) and pane.view == View("conversation", session.key, conversation):
            pane.page.stop_consuming()
            pane.page.body.first_unread = pane.page.body.feed.key_of(session, item.entry)
    window.hub.write(session, partial(reading.mark_unread, session, conversation, item.entry.n))
    window.tell("Marked unread from here. Only you see that.")
