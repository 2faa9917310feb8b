"""Starting a message, and sending it."""

from collections.abc import Callable
from dataclasses import replace

from leat_tui.buses.directory.attachments import pointer_in
from leat_tui.desk.board import recently_active
from leat_tui.desk.replies import forwarded_text
from leat_tui.desk.views import View
from leat_tui.errors import LeatError
from leat_tui.model import clock
from leat_tui.model.names import is_name
from leat_tui.render.safe import gist, safe, safe_line
from leat_tui.ui.actions.choosing import matching, or_nothing, timeline_page
from leat_tui.ui.actions.places import kept_current, writable_rows
from leat_tui.ui.actions.unsent import retry
from leat_tui.ui.content.letter import Letter, letter_in, reply_to
from leat_tui.ui.content.rows import Row
from leat_tui.ui.views.timeline_page import TimelinePage
from leat_tui.ui.widgets.composer import MAX_TYPED
from leat_tui.ui.widgets.dialog import Question
from leat_tui.ui.window import Window


def pick_recipient(window: Window, title: str, then: Callable[[Letter], object]) -> None:
    def chosen(view: View) -> None:
        window.drafting.save()
        if letter := letter_in(window.hub.buses[view.bus], view.subject):
            then(letter)

    question = Question(title, kept_current(window, lambda: writable_rows(window)), chosen)
    window.dialog.ask(replace(question, placeholder="@name" + " or #channel" * window.hub.can("channels")))


def letter_held(window: Window) -> Letter:
    if not window.drafting.letter:
        raise LeatError(f"choose who to write to first, with {window.keys.label('compose')}")
    return window.drafting.letter


def compose(window: Window, then: Callable[[], object] = lambda: None) -> None:
    def begin(letter: Letter) -> None:
        window.write(letter)
        then()

    letter = window.drafting.letter
    begin(letter) if letter else pick_recipient(window, "Write to", begin)


def reply(window: Window) -> None:
    if unsent := window.page.unsent_here():
        retry(window, unsent)
    elif window.panes.current.timeline:
        item = timeline_page(window).selected_record()
        window.drafting.save()
        window.write(reply_to(window.hub.buses[item.session.key], item.entry))
    else:
        compose(window)


def send(window: Window) -> None:
    letter, page = letter_held(window), window.page
    if not (letter.text.strip() or letter.attachment):
        return
    parent, aim = letter.parent, page.aim()
    window.drafting.send(letter, from_inbox=page.is_queue)
    if page.is_queue:
        _next_item(window)
    elif page.keeps_replying:
        letter.parent = parent
    elif len(letter.to) > 1 or (aim and aim.conversation and page.view != letter.view):
        window.set_mode("view")  # It went elsewhere, and what is typed next belongs here.
    # Someone answering their way down a backlog keeps their place in it.
    if isinstance(page, TimelinePage) and page.shows_sent and (page.body.at_end or not parent):
        if not page.body.at_end:
            window.reads.unattended(page)
        page.body.to_bottom()


def _next_item(window: Window) -> None:
    window.set_mode("view")
    window.page.load()


def _send_saved(window: Window, text: str) -> None:
    item = timeline_page(window).selected_record()
    letter = reply_to(window.hub.buses[item.session.key], item.entry)
    window.drafting.send(
        replace(letter, text=text, attachment="", tag="", priority="normal"),
        typed=False,
        from_inbox=window.page.is_queue,
    )
    window.tell(f"Queued for {item.entry.record.sender}: {gist(text, 60)}")
    _next_item(window)


def numbered_reply(window: Window, number: int) -> None:
    replies = list(window.setup.config.replies.values())
    if number <= len(replies):
        _send_saved(window, replies[number - 1])


def saved_reply(window: Window) -> None:
    replies, item = window.setup.config.replies, timeline_page(window).selected_record()
    if not replies:
        raise LeatError(
            f'no saved replies yet: add yes = "Yes." under [replies] in {window.setup.home.config}/config.toml'
        )
    # Held by the selection, so that a message which arrives meanwhile doesn't get the answer.
    timeline_page(window).body.selected = item.key
    rows = [
        Row([(safe_line(label), "text+bold"), (f"  {gist(text)}", "muted")], text) for label, text in replies.items()
    ]
    title = f"Reply to {item.entry.record.sender}"
    window.dialog.ask(
        Question(title, lambda typed: or_nothing(matching(rows, typed)), lambda text: _send_saved(window, text))
    )


def forward_message(window: Window) -> None:
    item = timeline_page(window).selected_record()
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

    pick_recipient(window, "Forward to", begin)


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
        window.drafting.save()
        window.write(Letter(bus, session.name, tuple(sorted(ticked))).resumed())

    question = Question("", rows, chosen, placeholder="filter", hint="Space ticks · Ctrl+A all or none · Enter writes")
    question.keys = {"space": lambda name: toggle({name} - {None}), "ctrl+a": lambda _: toggle(set(ticked or names))}
    window.dialog.ask(question)
    toggle(set())
