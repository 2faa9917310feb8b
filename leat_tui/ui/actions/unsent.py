"""Retrying, editing and discarding what is not on the bus."""

from collections.abc import Callable

from leat_tui.errors import LeatError
from leat_tui.render.safe import safe
from leat_tui.ui.content.letter import Letter
from leat_tui.ui.content.rows import Row
from leat_tui.ui.views.page import Unsent
from leat_tui.ui.views.timeline_page import TimelinePage
from leat_tui.ui.widgets.dialog import Question
from leat_tui.ui.window import Window


def retry(window: Window, unsent: Unsent) -> None:
    session, wake = unsent.session, window.hub.buses[unsent.session.key].worker.wake
    work = lambda: [session.outbox.retry(one.number) for one in unsent.messages]  # noqa: E731
    window.hub.write(session, work, lambda: wake(at_once=True))


def _chosen(window: Window) -> Unsent:
    if not (unsent := window.page.unsent_here(or_newest=True)):
        raise LeatError("select a queued or refused message first: what is on the bus can't be changed")
    return unsent


def _withdraw(window: Window, unsent: Unsent, then: Callable[[], object]) -> None:
    def work() -> None:
        if not unsent.session.outbox.withdraw(*(one.number for one in unsent.messages)):
            raise LeatError("too late: that message may already be on the bus")

    window.hub.write(unsent.session, work, then)


def edit(window: Window) -> None:
    session, messages = unsent = _chosen(window)
    if len(messages) > 1:
        raise LeatError(f"list them with {window.keys.label('fold')}, and select the one to edit")

    def take_up() -> None:
        draft = messages[0].draft
        window.drafting.save()
        to = (draft.to,) if draft.to else ()
        letter = Letter(window.hub.buses[session.key], draft.sender, to, draft.chan).resumed()
        letter.text = "\n".join(filter(None, [safe(draft.text), letter.text]))
        letter.tag, letter.priority = draft.tag, draft.priority
        letter.parent = session.index.find(draft.reply_to) if draft.reply_to else None
        window.write(letter)
        window.drafting.save()

    _withdraw(window, unsent, take_up)


def discard(window: Window) -> None:
    page, unsent = window.page, _chosen(window)

    def withdraw() -> None:
        _withdraw(window, unsent, lambda: window.tell("Discarded."))

    if (count := len(unsent.messages)) > 1:
        rows = [Row([("Keep them", "text")], False), Row([(f"Discard all {count:,}", "error")], True)]
        title = f"Discard {count:,} messages?"
        window.dialog.ask(Question(title, lambda _: rows, lambda sure: withdraw() if sure else None, typed=None))
    elif isinstance(page, TimelinePage) and not page.body.selected and (item := page.current_unsent(or_newest=True)):
        page.body.selected = item.key
        window.tell(f"{window.keys.label('discard')} again discards the selected message.")
    else:
        withdraw()
