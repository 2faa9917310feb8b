"""Where the window opens, when that is not where it was left."""

from collections.abc import Collection
from typing import NamedTuple

from leat_tui.desk.views import ALL, INBOX, Link, View
from leat_tui.errors import LeatError
from leat_tui.model.record import conversation_of
from leat_tui.ui.hub import OpenBus
from leat_tui.ui.layout import Node, Split, panes_of
from leat_tui.ui.views.page import PageInputs
from leat_tui.ui.views.table import make_page
from leat_tui.ui.widgets.panes import Arrangement


class Start(NamedTuple):
    # The id of the record to open at.
    at: str = ""
    # For the demo, the terminal's columns and rows.
    demo_size: tuple[int, int] | None = None


def demo_arrangement(inputs: PageInputs, columns: int, rows: int) -> Arrangement:
    """What needs the user, and as far as there is room, the team and its traffic."""
    root: Node = 0
    if columns >= 170 and rows >= 36:
        root = Split(True, 0.47, 0, Split(False, 0.45, 1, 2))
    elif rows >= 32:
        root = Split(False, 0.6, 0, 1)
    views = (INBOX, View("board"), ALL)
    return Arrangement({number: make_page(views[number], inputs) for number in panes_of(root)}, root)


def link_to(record_id: str, buses: Collection[OpenBus]) -> Link | None:
    """None while a bus that may have the record is still being read. Raises once none can have it."""
    for bus in buses:
        if entry := bus.store.index.find(record_id):
            conversation, record = conversation_of(entry.record), entry.record
            view = View("conversation", bus.key, conversation) if conversation else View("lane", bus.key, record.sender)
            return Link(view, record.id)
    statuses = [(bus.service.syncing.status, bus.store.index.complete) for bus in buses]
    if all(status.failure or (status.synced and complete) for status, complete in statuses):
        raise LeatError(f"there is no record with the id {record_id!r} here")
    return None
