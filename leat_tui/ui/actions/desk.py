"""The inbox, and opening the desk's other views."""

from collections.abc import Callable
from functools import partial

from leat_tui.buses.features import Feature
from leat_tui.desk.views import INBOX, Link, View
from leat_tui.errors import LeatError
from leat_tui.model import clock
from leat_tui.render.safe import gist
from leat_tui.service.inbox import InboxService
from leat_tui.store.index import Entry
from leat_tui.ui.actions.choosing import timeline_page
from leat_tui.ui.window import Window


def inbox(window: Window) -> None:
    window.hub.survey_now()
    window.go(Link(INBOX))


def _put_away(window: Window, how: Callable[[InboxService, Entry], None], said: str) -> None:
    item = timeline_page(window).selected_record()
    bus, entry = window.hub.buses[item.session.key], item.entry
    if all(one.fingerprint != entry.fingerprint for one in bus.survey.open_items):
        raise LeatError("this message is not in the inbox")
    window.undoable.append((bus, entry))
    window.hub.write_clearing(bus, entry.fingerprint, partial(how, bus.service.inbox, entry))
    window.page.load()
    window.tell(f"{said} {window.keys.label('undo')} undoes it.")


def done(window: Window) -> None:
    _put_away(window, InboxService.done, "Done.")


def snooze(window: Window) -> None:
    _put_away(window, InboxService.snooze, f"Snoozed for {clock.span(window.service.config.snooze)}.")


def undo(window: Window) -> None:
    if not window.undoable:
        window.tell("Nothing to undo.")
        return
    bus, entry = window.undoable.pop()
    bus.clearing.pop(entry.fingerprint, None)
    window.hub.write(partial(bus.service.inbox.reopen, entry))
    window.tell(f"Back in the inbox: {entry.record.sender}: {gist(entry.record.text, 50)}")


def history(window: Window) -> None:
    item = timeline_page(window).selected_record()
    item.session.dialect.require(Feature.HISTORY)
    record = item.entry.record
    window.go(Link(View("history", item.session.key, record.lane)))


def audit(window: Window) -> None:
    timeline, bus = window.panes.current.timeline, window.current_bus
    item = timeline.current if timeline else None
    nearest = [*([item.session] if item else []), *([bus.store] if bus else []), *window.hub.stores]
    window.go(Link(View("audit", next(store.key for store in nearest if store.dialect.can(Feature.HISTORY)))))


def do_not_disturb(window: Window) -> None:
    quiet = not window.preferences.do_not_disturb
    window.hub.remember("look", lambda look: look.update(do_not_disturb=quiet))
