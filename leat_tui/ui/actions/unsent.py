"""Retrying, editing and discarding what is not on the bus."""

from collections.abc import Callable

from leat_tui.errors import LeatError
from leat_tui.render.safe import safe
from leat_tui.store.outbox import Outgoing
from leat_tui.sync.session import Session
from leat_tui.ui.content.letter import Letter
from leat_tui.ui.content.reports import Unsent
from leat_tui.ui.content.rows import Rows
from leat_tui.ui.window import Window


def unsent_here(window: Window) -> tuple[Session, Outgoing] | None:
    pane = window.panes.current
    if isinstance(pane.page.body, Rows):
        return value if isinstance(value := pane.page.body.value, Unsent) else None
    item = pane.page.body.current
    return (item.session, item.outgoing) if item and item.outgoing else None


def retry(window: Window, session: Session, outgoing: Outgoing) -> None:
    wake = window.hub.buses[session.key].worker.wake
    window.hub.write(session, lambda: session.outbox.retry(outgoing.number), lambda: wake(at_once=True))


def _withdraw(window: Window, then: Callable[[Session, Outgoing], object]) -> None:
    if not (unsent := unsent_here(window)):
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
    timeline = window.panes.current.timeline
    if timeline and not timeline.selected and unsent_here(window) and (item := timeline.current):
        timeline.selected = item.key
        window.redraw_panes()
        window.tell(f"{window.keys.label('discard')} again discards the selected message.")
    else:
        _withdraw(window, lambda *_: window.tell("Discarded."))
