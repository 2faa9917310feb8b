"""Retrying, editing and discarding what is not on the bus."""

from collections.abc import Callable
from functools import partial

from leat_tui.errors import LeatError
from leat_tui.ui.content.rows import Row
from leat_tui.ui.views.page import Unsent
from leat_tui.ui.views.timeline_page import TimelinePage
from leat_tui.ui.widgets.dialog import Question
from leat_tui.ui.window import Window


def retry(window: Window, unsent: Unsent) -> None:
    service = window.hub.buses[unsent.store.key].service
    if numbers := [one.number for one in unsent.messages if one.status in ("refused", "vanished")]:
        window.hub.write(partial(service.unsent.retry, numbers))
    else:
        service.syncing.sync_soon()


def _chosen(window: Window) -> Unsent:
    if not (unsent := window.page.unsent_here(or_newest=True)):
        raise LeatError("select a queued or refused message first: what is on the bus can't be changed")
    return unsent


def _withdraw(window: Window, unsent: Unsent, then: Callable[[], object]) -> None:
    service = window.hub.buses[unsent.store.key].service
    window.hub.ask_bus(partial(service.unsent.discard, [one.number for one in unsent.messages]), then)


def edit(window: Window) -> None:
    store, messages = unsent = _chosen(window)
    if len(messages) > 1:
        raise LeatError(f"list them with {window.keys.label('fold')}, and select the one to edit")

    drafts = window.hub.buses[store.key].drafts

    def take_up() -> None:
        window.drafting.save()
        window.write(drafts.taken_back(messages[0].draft))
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
