"""Writing, replying, and dealing with what could not be sent."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from textual.app import SuspendNotSupported

from leat_tui.buses.directory.attachments import pointer_in
from leat_tui.desk.board import recently_active
from leat_tui.desk.replies import forwarded_text
from leat_tui.desk.views import View
from leat_tui.errors import LeatError
from leat_tui.model import clock
from leat_tui.model.names import is_name
from leat_tui.model.record import PRIORITIES
from leat_tui.render.safe import gist, safe, safe_line
from leat_tui.store.outbox import Outgoing
from leat_tui.sync.session import Session
from leat_tui.ui.actions.choosing import matching, or_nothing, prompt, selected_record
from leat_tui.ui.actions.places import kept_current, writable_rows
from leat_tui.ui.content.letter import Letter, letter_in, reply_to
from leat_tui.ui.content.page import TimelinePage
from leat_tui.ui.content.reports import Unsent
from leat_tui.ui.content.rows import Row, Rows
from leat_tui.ui.widgets.composer import MAX_TYPED
from leat_tui.ui.widgets.dialog import Question
from leat_tui.ui.window import Window


def _pick_recipient(window: Window, title: str, then: Callable[[Letter], object]) -> None:
    def chosen(view: View) -> None:
        window.composer.save()
        if letter := letter_in(window.hub.buses[view.bus], view.subject):
            then(letter)

    question = Question(title, kept_current(window, lambda: writable_rows(window)), chosen)
    window.dialog.ask(replace(question, placeholder="@name" + " or #channel" * window.hub.can("channels")))


def _letter(window: Window) -> Letter:
    if not window.composer.letter:
        raise LeatError(f"choose who to write to first, with {window.keys.label('compose')}")
    return window.composer.letter


def compose(window: Window, then: Callable[[], object] = lambda: None) -> None:
    def begin(letter: Letter) -> None:
        window.write(letter)
        then()

    letter = window.composer.letter
    begin(letter) if letter else _pick_recipient(window, "Write to", begin)


def _unsent(window: Window) -> tuple[Session, Outgoing] | None:
    pane = window.panes.current
    if isinstance(pane.page.body, Rows):
        return value if isinstance(value := pane.page.body.value, Unsent) else None
    item = pane.page.body.current
    return (item.session, item.outgoing) if item and item.outgoing else None


def reply(window: Window) -> None:
    if unsent := _unsent(window):
        session, outgoing = unsent
        window.hub.write(session, lambda: session.outbox.retry(outgoing.number))
        window.hub.buses[session.key].worker.wake(at_once=True)
    elif window.panes.current.timeline:
        item = selected_record(window)
        window.composer.save()
        window.write(reply_to(window.hub.buses[item.session.key], item.entry))
    else:
        compose(window)


def _withdraw(window: Window, then: Callable[[Session, Outgoing], object]) -> None:
    if not (unsent := _unsent(window)):
        raise LeatError("select a queued or refused message first: what is on the bus can't be changed")
    session, outgoing = unsent

    def work() -> None:
        if not session.outbox.withdraw(outgoing.number):
            raise LeatError("too late: that message may already be on the bus")

    window.hub.write(session, work, lambda: then(session, outgoing))


def edit(window: Window) -> None:
    def take_up(session: Session, outgoing: Outgoing) -> None:
        draft = outgoing.draft
        window.composer.save()
        letter = Letter(
            window.hub.buses[session.key], draft.sender, (draft.to,) if draft.to else (), draft.chan
        ).resumed()
        letter.text = "\n".join(filter(None, [safe(draft.text), letter.text]))
        letter.tag, letter.priority = draft.tag, draft.priority
        letter.parent = session.index.find(draft.reply_to) if draft.reply_to else None
        window.write(letter)
        window.composer.save()

    _withdraw(window, take_up)


def discard(window: Window) -> None:
    _withdraw(window, lambda *_: window.tell("Discarded."))


def send(window: Window) -> None:
    letter, pane = _letter(window), window.panes.current
    if not (letter.text.strip() or letter.attachment):
        return
    parent = letter.parent
    window.composer.send(letter)
    if pane.view.kind == "inbox":
        _next_item(window)
    elif pane.view.kind == "thread":
        letter.parent = parent
        window.composer.show()
    page, shows_it = pane.page, pane.view.kind in ("all", "conversation", "lane", "thread")
    # Someone answering their way down a backlog keeps their place in it.
    if isinstance(page, TimelinePage) and shows_it and (page.body.at_end or not parent):
        page.cautious = page.cautious or not page.body.at_end
        page.body.to_bottom()


def _next_item(window: Window) -> None:
    window.set_mode("view")
    window.panes.current.page.update()
    window.navigated()


def newline(window: Window) -> None:
    if window.mode == "composer":
        window.composer.type("\n")


def complete(window: Window) -> None:
    if window.mode == "composer":
        window.composer.complete()


def leave(window: Window) -> None:
    window.set_mode("view")
    letter = window.composer.letter
    if letter and not letter.as_saved():
        window.reaim()
    window.navigated()


def recipient(window: Window) -> None:
    old = window.composer.letter

    def move(letter: Letter) -> None:
        if old and (old.bus, old.conversation) != (letter.bus, letter.conversation):
            letter.text, old.text = "\n".join(filter(None, [letter.text, old.text])), ""
        window.write(letter)

    _pick_recipient(window, "Write to", move)


def unlink(window: Window) -> None:
    _letter(window).parent = None
    window.composer.show()


def tag(window: Window) -> None:
    letter = _letter(window)

    def chosen(text: str) -> None:
        letter.tag = text
        window.write(letter)

    prompt(window, "Tag", chosen, "empty for none", letter.tag)


def priority(window: Window) -> None:
    letter = _letter(window)
    letter.bus.session.dialect.require("priority")
    letter.priority = PRIORITIES[(PRIORITIES.index(letter.priority) + 1) % len(PRIORITIES)]
    window.composer.show()


def switch_name(window: Window) -> None:
    letter = _letter(window)
    names = letter.bus.session.names
    if len(names) == 1:
        raise LeatError("you have one name here: start with --as operator,envoy for more")
    moved = replace(letter, sender=names[(names.index(letter.sender) + 1) % len(names)], text="").resumed()
    if moved.conversation != letter.conversation:
        moved.text = "\n".join(filter(None, [moved.text, letter.text]))
        letter.text = ""
    else:
        moved.sender, moved.text = names[(names.index(letter.sender) + 1) % len(names)], letter.text
    window.write(moved)


def attach(window: Window) -> None:
    letter = _letter(window)
    letter.bus.session.dialect.require("attachments")

    def chosen(text: str) -> None:
        path = Path(os.path.expanduser(text.strip("'\""))).absolute()
        if text and not path.is_file():
            raise LeatError(f"there is no file at {path}")
        letter.attachment = str(path) if text else ""
        window.write(letter)

    prompt(window, "Attach a file", chosen, "its path; empty for none", letter.attachment)


def editor(window: Window) -> None:
    letter = _letter(window)
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    window.composer.save()
    with tempfile.TemporaryDirectory(prefix="leat-tui-") as folder:
        path = Path(folder, "message.md")
        path.write_text(letter.text, "utf-8")
        try:
            with window.app.suspend():
                status = subprocess.call(f"{command} {shlex.quote(str(path))}", shell=True)
        except SuspendNotSupported:
            raise LeatError("this terminal can't be handed to an editor") from None
        if status:
            raise LeatError(f"{command} ended with status {status}, so the draft is as it was")
        text = safe(path.read_text("utf-8-sig", "replace")).rstrip("\n")
        if len(text) > MAX_TYPED:
            handle, kept = tempfile.mkstemp(prefix="leat-tui-message-")
            os.close(handle)
            path.replace(kept)
            raise LeatError(f"that is over the composer's {MAX_TYPED:,} characters. It is kept in {kept}")
    letter.text = text
    window.write(letter)
    window.composer.save()


def _send_saved(window: Window, text: str) -> None:
    item = selected_record(window)
    letter = reply_to(window.hub.buses[item.session.key], item.entry)
    window.composer.send(replace(letter, text=text, attachment="", tag="", priority="normal"), typed=False)
    window.tell(f"Queued for {item.entry.record.sender}: {gist(text, 60)}")
    _next_item(window)


def numbered_reply(window: Window, number: int) -> None:
    replies = list(window.hub.config.replies.values())
    if number <= len(replies):
        _send_saved(window, replies[number - 1])


def saved_reply(window: Window) -> None:
    replies, item = window.hub.config.replies, selected_record(window)
    if not replies:
        raise LeatError(
            f'no saved replies yet: add yes = "Yes." under [replies] in {window.hub.setup.home.config}/config.toml'
        )
    assert window.panes.current.timeline
    # Held by the selection, so that a message which arrives meanwhile doesn't get the answer.
    window.panes.current.timeline.selected = item.key
    rows = [
        Row([(safe_line(label), "text+bold"), (f"  {gist(text)}", "muted")], text) for label, text in replies.items()
    ]
    title = f"Reply to {item.entry.record.sender}"
    window.dialog.ask(
        Question(title, lambda typed: or_nothing(matching(rows, typed)), lambda text: _send_saved(window, text))
    )


def forward_message(window: Window) -> None:
    item = selected_record(window)
    record = item.entry.record

    def begin(letter: Letter) -> None:
        text = safe(forwarded_text(item.session, record))
        if len(text) > MAX_TYPED:
            raise LeatError(f"this message is over the composer's {MAX_TYPED:,} characters")
        if (
            pointer_in(record.text)
            and item.session.dialect.can("attachments")
            and letter.bus.session is not item.session
        ):
            text += "(The attachment stays on that bus, and was not forwarded.)\n"
            window.complain("The attachment can't cross to another bus: only its path is in the forward.")
        letter.text, letter.parent = "\n".join(filter(None, [letter.text, text])), None
        window.write(letter)

    _pick_recipient(window, "Forward to", begin)


def broadcast(window: Window) -> None:
    """The list is seen before anything is written. The recently active start ticked."""
    bus = window.current_bus
    assert bus
    session = bus.session
    window.hub.survey_now()
    ticked = set(filter(is_name, recently_active(session, clock.DAY)))
    authors = bus.survey.authors
    names = [name for name in authors if name not in session.names and is_name(name)]
    names.sort(key=lambda name: (name not in ticked, name))

    def rows(typed: str) -> list[Row]:
        listed = matching((Row([(name, "text")], name) for name in names), typed)
        ages = [[(f"{clock.ago(authors[row.value].last_at)} ", "muted")] for row in listed]
        boxes = [("[x] " if row.value in ticked else "[ ] ", "accent") for row in listed]
        return or_nothing(
            [Row([box, *row.line], row.value, age) for box, row, age in zip(boxes, listed, ages, strict=True)]
        )

    def toggle(changed: set[str]) -> None:
        ticked.symmetric_difference_update(changed)
        question.title = f"Write to {len(ticked)} agents on {session.title}"
        window.dialog.refill()

    def chosen(_: object) -> None:
        if not ticked:
            raise LeatError("tick at least one, with Space")
        window.composer.save()
        window.write(Letter(bus, session.name, tuple(sorted(ticked))).resumed())

    question = Question("", rows, chosen, placeholder="filter", hint="Space ticks · Ctrl+A all or none · Enter writes")
    question.keys = {"space": lambda name: toggle({name} - {None}), "ctrl+a": lambda _: toggle(set(ticked or names))}
    window.dialog.ask(question)
    toggle(set())
