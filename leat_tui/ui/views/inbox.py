"""The messages that await the user, most pressing first."""

from leat_tui.desk.feeds import END, START, Feed, FeedItem, Key, Ranked
from leat_tui.desk.threads import said_just_before
from leat_tui.model import clock
from leat_tui.render.message import MessageContext
from leat_tui.render.safe import gist
from leat_tui.store.busstore import BusStore
from leat_tui.ui.views.page import Aim
from leat_tui.ui.views.timeline_page import TimelinePage


class InboxPage(TimelinePage):
    heading = "Inbox"
    empty_text = "✓ Nothing awaits you."
    is_queue = catches_up = shows_count = True
    dated = False

    def feed(self) -> Feed:
        buses = self.buses
        ranking: list[tuple[Key, BusStore, int]] = [
            ((*item.rank, place, item.n), bus.store, item.n)
            for place, bus in enumerate(buses)
            for item in bus.survey.inbox
        ]
        return Ranked(sorted(ranking, key=lambda row: row[0]) if len(buses) > 1 else ranking)

    def counts_changed(self) -> None:
        self.load()

    def after_load(self) -> None:
        """The selection passes to the next item when its own has gone."""
        body = self.body
        item = next(body.items.forward(body.selected or START), None) or next(body.items.backward(END), None)
        body.selected = item.key if item else None
        body.fill()
        if item and not any(one.item.key == item.key and one.is_last for one in body.shown):
            body.go_to(item.key, select=True, lines_above=0)

    def aim(self) -> Aim | None:
        return self.aim_at_selected()

    def context(self, item: FeedItem) -> MessageContext:
        entry = item.entry
        waiting = f"waiting {clock.span(clock.now() - entry.since)}"
        context = super().context(item)._replace(remarks=((waiting, "warning"),))
        if not context.parent and (before := said_just_before(item.session, entry)):
            return context._replace(parent=(before.record.sender, gist(before.record.text)), merely_before=True)
        return context
