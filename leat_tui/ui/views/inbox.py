"""The messages that await the user, most pressing first."""

from collections.abc import Collection, Mapping, Sequence

from leat_tui.desk.feeds import END, START, Feed, FeedItem, Key, Ranked
from leat_tui.desk.threads import said_just_before
from leat_tui.model import clock
from leat_tui.render.message import MessageContext
from leat_tui.render.safe import gist
from leat_tui.service.answers import Answer, numbered_answers
from leat_tui.store.busstore import BusStore
from leat_tui.ui.views.page import Aim
from leat_tui.ui.views.timeline_page import TimelinePage


class InboxPage(TimelinePage):
    heading = "Inbox"
    empty_text = "✓ Nothing awaits you."
    is_queue = catches_up = shows_count = True
    dated = False

    # The items that an undo is bringing back. The first to arrive is selected.
    _returning: Collection[int] = ()
    _answers: tuple[object, list[Answer]] = (None, [])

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
        for bus in self.buses if self._returning else ():
            back = [one.n for one in bus.survey.inbox if one.fingerprint in self._returning]
            if key := next((body.feed.key_of(bus.store, entry) for entry in bus.store.index.each(back[:1])), None):
                body.selected, self._returning = key, ()
        item = next(body.items.forward(body.selected or START), None) or next(body.items.backward(END), None)
        body.selected = item.key if item else None
        body.fill()
        if item and not any(one.item.key == item.key and one.is_last for one in body.shown):
            body.go_to(item.key, select=True, lines_above=0)

    def items_returned(self, fingerprints: Sequence[int]) -> None:
        self._returning = set(fingerprints)
        self.load()

    def why_empty(self) -> str:
        return super().why_empty() if all(bus.survey.complete for bus in self.buses) else "…"

    def answers(self) -> list[Answer]:
        if not (item := self.body.current):
            return []
        config = item.session.config
        if self._answers[0] != (wanted := (item.session.key, item.entry.fingerprint, config.replies)):
            self._answers = wanted, numbered_answers(item.entry.record, config)
        return self._answers[1]

    def hints(self) -> Mapping[str, str]:
        return {"reply": "reply", "done": "done", "snooze": "snooze", "undo": "undo"}

    def aim(self) -> Aim | None:
        return self.aim_at_selected()

    def context(self, item: FeedItem) -> MessageContext:
        entry = item.entry
        waiting = f"waiting {clock.span(clock.now() - entry.since)}"
        context = super().context(item)._replace(remarks=((waiting, "warning"),))
        if not context.parent and (before := said_just_before(item.session, entry)):
            return context._replace(parent=(before.record.sender, gist(before.record.text)), merely_before=True)
        return context
