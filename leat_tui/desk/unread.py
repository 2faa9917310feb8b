"""What lies past my cursors: unread on screen, and undelivered by `read`."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

from leat_tui.buses.features import Feature
from leat_tui.desk.bridged import across_bridge, without_copies
from leat_tui.model.names import channel_key, members
from leat_tui.store.busstore import BusStore
from leat_tui.store.cursors import Cursor, Place
from leat_tui.store.index import Stream
from leat_tui.store.queries import streams
from leat_tui.store.queries.streams import Mail

# In a longer backlog, older messages that are on two buses count twice.
_MOST_COMPARED = 200


class OpenStream(NamedTuple):
    """A stream of someone else's records that goes on past my cursor."""

    stream: Stream
    place: Place
    cursor: Cursor
    # Records behind the cursor that were off the bus when it passed, and have come back.
    missed: tuple[Mail, ...]


def open_streams(store: BusStore, conversation: str | None = None, name: str = "") -> list[OpenStream]:
    if not store.index.complete:
        return []
    names = (name,) if name else store.names
    cursors, found = store.cursors.of(names, conversation), []
    for stream in store.index.streams(conversation):
        if stream.sender not in names:
            reader = name or (store.name_in(stream.conversation) if len(names) > 1 else names[0])
            place = Place(reader, stream.conversation, stream.lane)
            cursor = cursors.get(place) or Cursor()
            missed = [
                mail for low, high in cursor.gaps for mail in streams.between(store.index, stream.id, low - 1, high)
            ]
            if missed or stream.last_mark > cursor.seen:
                found.append(OpenStream(stream, place, cursor, tuple(missed)))
    return found


class UnreadCounter:
    """Counts unread chat messages for each stream, and counts again only when one has moved."""

    def __init__(self, store: BusStore) -> None:
        self._store = store
        self._counts: dict[tuple[Stream, int], int] = {}

    def count(self) -> dict[Stream, int]:
        counts, unread = {}, {}
        others = across_bridge(self._store, self._store.open_buses())
        for stream, _, (_, seen, _), missed in open_streams(self._store):
            known = self._counts.get((stream, seen)) if seen else stream.messages
            if known is None:
                known = streams.count_after(self._store.index, stream.id, seen, only_chat=True)
            counts[stream, seen] = known
            unread[stream] = known + sum(mail.chat for mail in missed if mail.mark <= seen)
            if others:
                after = max(seen, stream.last_mark - _MOST_COMPARED)
                newest = streams.between(self._store.index, stream.id, after, stream.last_mark)
                numbers = [mail.n for mail in newest if mail.chat]
                unread[stream] -= len(numbers) - len(without_copies(self._store, numbers, others))
        self._counts = counts
        return {stream: count for stream, count in unread.items() if count}


def first_unread(store: BusStore, conversation: str) -> int | None:
    found = []
    for one in open_streams(store, conversation):
        found += [streams.first_message_after(store.index, one.stream.id, one.cursor.seen)]
        found += [mail.n for mail in one.missed if mail.chat]
    return min(filter(None, found), default=None)


def addressed_to(
    store: BusStore, name: str, sender: str = "", conversation: str | None = None, *, all_channels: bool = False
) -> list[OpenStream]:
    """The streams that `read` delivers: DMs and subscribed channels."""
    channels = set(map(channel_key, store.state.subscriptions(name)))

    def is_wanted(key: str) -> bool:
        return key in channels or name in members(key) or (all_channels and key.startswith("#"))

    return [
        one
        for one in open_streams(store, conversation, name)
        if is_wanted(one.place.conversation)
        and sender in ("", one.stream.sender)
        and (one.missed or one.stream.last_mark > one.cursor.delivered)
    ]


def undelivered_in(store: BusStore, one: OpenStream) -> list[Mail]:
    return [*one.missed, *streams.between(store.index, one.stream.id, one.cursor.delivered, one.stream.last_mark)]


def in_delivery_order(store: BusStore, waiting: Iterable[tuple[Stream, list[Mail]]]) -> list[int]:
    """By time and author, except that a lane keeps its own order whatever its clock did."""
    lanes: dict[str, list[tuple[str, Mail]]] = {}
    for stream, mails in waiting:
        lanes.setdefault(stream.lane, []).extend((stream.sender, mail) for mail in mails)
    by_number = store.dialect.can(Feature.SERVER_NUMBERS)
    ordered = [
        sorted(lane, key=lambda one: (one[1].seq if by_number else one[1].line, one[1].n)) for lane in lanes.values()
    ]
    merged = heapq.merge(
        *ordered, key=lambda one: (0 if by_number else one[1].time, "" if by_number else one[0], one[1].seq)
    )
    return [mail.n for _, mail in merged]
