"""The messages that await the user, most pressing first."""

from leat_tui.desk.feeds import END, START, Feed, FeedItem, Key, Ranked
from leat_tui.model import clock
from leat_tui.model.record import conversation_of
from leat_tui.render.message import MessageContext
from leat_tui.render.safe import gist
from leat_tui.sync.session import Session
from leat_tui.ui.views.page import Aim
from leat_tui.ui.views.timeline_page import TimelinePage

# Only what came just before is context. Something from long ago would mislead.
_RECENT = 12 * clock.HOUR


class InboxPage(TimelinePage):
    heading = "Inbox"
    empty_text = "✓ Nothing awaits you."
    is_queue = catches_up = shows_count = True
    dated = False

    def feed(self) -> Feed:
        buses = self.buses
        ranking: list[tuple[Key, Session, int]] = [
            ((item.calm, item.since, place, item.n), bus.session, item.n)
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
        entry, index = item.entry, item.session.index
        waiting = f"waiting {clock.span(clock.now() - min(entry.at, entry.time or entry.at))}"
        context = super().context(item)._replace(remarks=((waiting, "warning"),))
        if context.parent:
            return context
        earlier = "r.conversation = ? AND r.n < ? AND r.chat ORDER BY r.n DESC LIMIT 1"
        number = index.conversation_id(conversation_of(entry.record))
        before = next(iter(index.entries(earlier, number, entry.n, hint="INDEXED BY by_conversation")), None)
        if before and entry.at - before.at < _RECENT:
            return context._replace(parent=(before.record.sender, gist(before.record.text)), merely_before=True)
        return context
