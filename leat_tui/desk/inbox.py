"""What awaits me: DMs and mentions that I have neither answered nor marked done."""

import heapq
import threading
from typing import NamedTuple

from leat_tui.buses.features import Feature
from leat_tui.model.names import members, nick
from leat_tui.store.busstore import BusStore
from leat_tui.store.queries import mine
from leat_tui.store.trimmed import count_trimmed, trimmed_from

# `until` for an item that is done, and so never comes back.
DONE = None


class InboxItem(NamedTuple):
    priority: int
    since: float
    # Like `since`, but a sender's clock that steps back doesn't reorder their messages.
    clock: float
    n: int
    fingerprint: int
    sender: str

    @property
    def rank(self) -> tuple[float, ...]:
        """The most urgent first, then the oldest."""
        return -self.priority, self.clock

    @property
    def calm(self) -> int:
        return -self.priority


class _Mine(NamedTuple):
    """A message under one of my names."""

    since: float
    id: str
    to: str
    parent: str


class Inbox:
    """Reads each record once, so that keeping one of these makes the next look cheap."""

    def __init__(self, store: BusStore) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._built_from: object = None
        self._last_n = 0
        # In arrival order.
        self._events: list[InboxItem | _Mine] = []
        self._by_id: dict[str, int] = {}

    def items(self, *, snoozed: bool = False) -> list[InboxItem]:
        """The open items in order. `snoozed` adds those that are hidden for now."""
        store = self._store
        done, answers = store.set_aside.done(), store.outbox.answers()
        closed = {item for _, item in answers} | done.keys() | (set() if snoozed else store.set_aside.snoozed().keys())
        judged = dict.fromkeys(store.outbox.links(), 0) | dict(answers)
        with self._lock:
            self._catch_up()
            found = self._replay(judged, sorted(((at, item) for item, at in done.items()), reverse=True))
        return sorted((one for one in found if one.fingerprint not in closed), key=lambda one: (one.rank, one.n))

    def _replay(self, judged: dict[str, int], done: list[tuple[float, int]]) -> list[InboxItem]:
        """What my messages leave open. A plain DM counts against the items that were open when it was written.

        `judged` has the item that each message sent from here clears. `done` is (time, item), latest first.
        """
        waiting: dict[str, dict[int, InboxItem]] = {}
        # Where each item waits, or None once it is cleared, which a wrong clock can put before its arrival.
        places: dict[int, dict[int, InboxItem] | None] = {}

        def clear(item: int) -> None:
            if place := places.get(item):
                del place[item]
            places[item] = None

        for event in self._events:
            if isinstance(event, InboxItem):
                if event.fingerprint not in places:
                    place = places[event.fingerprint] = waiting.setdefault(nick(event.sender), {})
                    place[event.fingerprint] = event
            elif event.parent or event.id in judged:
                clear(self._by_id.get(event.parent) or judged.get(event.id, 0))
            elif event.to:
                while done and done[-1][0] <= event.since:
                    clear(done.pop()[1])
                if len(theirs := waiting.get(nick(event.to), {})) == 1:
                    clear(next(iter(theirs)))
        return [item for theirs in waiting.values() for item in theirs.values()]

    def _catch_up(self) -> None:
        index, state, names = self._store.index, self._store.state, self._store.names
        if (source := (index.edition, count_trimmed(state))) != self._built_from:
            self._built_from, self._last_n, self._events, self._by_id = source, 0, [], {}
        if not index.complete or (last := index.last_n) == self._last_n:
            return
        streams = [
            one.id for one in index.streams() if one.sender in names or set(names) & set(members(one.conversation))
        ]
        events: list[InboxItem | _Mine] = []
        for one in mine.messages(index, streams, names, self._last_n, last):
            if one.sender in names:
                events.append(_Mine(one.since, one.id, one.to, one.parent))
            elif one.to in names or not self._is_copy_of_item(one.n, one.first):
                events.append(InboxItem(one.priority, one.since, one.clock, one.n, one.fingerprint, one.sender))
                self._by_id[one.id] = self._by_id[one.alias] = one.fingerprint
        trimmed = [] if self._last_n else trimmed_from(state, names)
        gone = [_Mine(one.time, one.id, one.to, one.parent) for one in trimmed if not index.has_id(one.id)]
        self._events += heapq.merge(events, gone, key=lambda event: event.since)
        self._by_id.pop("", None)
        self._last_n = last

    def _is_copy_of_item(self, n: int, first: int | None) -> bool:
        """A mention in a message sent to several is one item, and none if a copy was sent to me."""
        names = self._store.names
        if first is None and self._store.dialect.can(Feature.FAN_OUT):
            return mine.has_copy_to(self._store.index, n, names)
        return first is not None

    def only_item_from(self, sender: str) -> InboxItem | None:
        return cleared_by_dm(self.items(snoozed=True), sender)


def cleared_by_dm(open_items: list[InboxItem], to: str) -> InboxItem | None:
    """A plain DM clears its recipient's open item, if they have exactly one."""
    theirs = [item for item in open_items if nick(item.sender) == nick(to)]
    return theirs[0] if len(theirs) == 1 else None


def set_aside(store: BusStore, item: int, until: float | None) -> None:
    store.set_aside.mark_done(item) if until is None else store.set_aside.snooze(item, until)


def reopen(store: BusStore, item: int) -> None:
    store.set_aside.reopen(item)
