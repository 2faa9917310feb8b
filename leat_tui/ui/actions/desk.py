"""The inbox, and opening the desk's other views."""

from functools import partial

from leat_tui.desk.inbox import DONE, reopen, set_aside
from leat_tui.desk.views import INBOX, Link, View
from leat_tui.errors import LeatError
from leat_tui.model import clock
from leat_tui.render.safe import gist
from leat_tui.ui.actions.choosing import timeline_page
from leat_tui.ui.window import Window


def inbox(window: Window) -> None:
    window.hub.survey_now()
    window.go(Link(INBOX))


def _put_away(window: Window, until: float | None, said: str) -> None:
    item = timeline_page(window).selected_record()
    bus, number = window.hub.buses[item.session.key], item.entry.fingerprint
    if all(one.fingerprint != number for one in bus.survey.open_items):
        raise LeatError("this message is not in the inbox")
    window.undoable.append((bus, number, f"{item.entry.record.sender}: {gist(item.entry.record.text, 50)}"))
    window.hub.clear_from_inbox(bus, number)
    window.hub.write(item.session, partial(set_aside, item.session, number, until))
    if until is DONE:
        window.hub.dealt_with(bus, item.entry)
    window.page.load()
    window.tell(f"{said} {window.keys.label('undo')} undoes it.")


def done(window: Window) -> None:
    _put_away(window, DONE, "Done.")


def snooze(window: Window) -> None:
    length = window.setup.config.snooze
    _put_away(window, clock.now() + length, f"Snoozed for {clock.span(length)}.")


def undo(window: Window) -> None:
    if not window.undoable:
        window.tell("Nothing to undo.")
        return
    bus, number, words = window.undoable.pop()
    window.hub.write(bus.session, partial(reopen, bus.session, number))
    window.tell(f"Back in the inbox: {words}")


def history(window: Window) -> None:
    item = timeline_page(window).selected_record()
    item.session.dialect.require("history")
    record = item.entry.record
    window.go(Link(View("history", item.session.key, record.lane)))


def audit(window: Window) -> None:
    timeline, bus = window.panes.current.timeline, window.current_bus
    item = timeline.current if timeline else None
    nearest = [*([item.session] if item else []), *([bus.session] if bus else []), *window.hub.sessions]
    window.go(Link(View("audit", next(session.key for session in nearest if session.dialect.can("history")))))


def do_not_disturb(window: Window) -> None:
    quiet = not window.preferences.do_not_disturb
    window.hub.remember("look", lambda look: look.update(do_not_disturb=quiet))
