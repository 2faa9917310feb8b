"""Retrying, editing and discarding what is not on the bus."""

from collections.abc import Callable

from leat_tui.errors import LeatError
from leat_tui.model.draft import Outgoing
from leat_tui.render.safe import safe
from leat_tui.sync.session import Session
from leat_tui.ui.content.letter import Letter
from leat_tui.ui.content.reports import Unsent
from leat_tui.ui.content.rows import Rows
from leat_tui.ui.window import Window


def unsent_here(window: Window, *, or_queued: bool = False) -> tuple[Session, Outgoing] | None:
    """`or_queued` takes the newest unsent message when none is selected."""
    body = window.panes.current.page.body
    if isinstance(body, Rows):
        return value if isinstance(value := body.value, Unsent) else None
    item = body.current
    if or_queued and not body.selected and not (item and item.outgoing):
        item = next((one.item for one in reversed(body.shown) if one.item.outgoing), None)
    return (item.session, item.outgoing) if item and item.outgoing else None


def retry(window: Window, session: Session, outgoing: Outgoing) -> None:
    wake = window.hub.buses[session.key].worker.wake
    window.hub.write(session, lambda: session.outbox.retry(outgoing.number), lambda: wake(at_once=True))


def _withdraw(window: Window, then: Callable[[Session, Outgoing], object]) -> None:
    if not (unsent := unsent_here(window, or_queued=True)):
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
    if timeline and not timeline.selected and (unsent := unsent_here(window, or_queued=True)):
        timeline.selected = next(item.key for item in timeline.feed.unsent if item.outgoing is unsent[1])
        window.redraw_panes()
        window.tell(f"{window.keys.label('discard')} again discards the selected message.")
    else:
        _withdraw(window, lambda *_: window.tell("Discarded."))
