"""Our messages that are not on the bus, as items at the end of a timeline."""

import math
from collections.abc import Callable, Iterable, Sequence

from leat_tui.desk.feeds import Feed, FeedItem, Key
from leat_tui.model.draft import Draft, Outgoing
from leat_tui.sync.session import Session
from leat_tui.ui.hub import OpenBus
from leat_tui.ui.keys import Keys

# More vanished messages than this are folded into one row.
_MOST_UNFOLDED = 3
_MOST_SHOWN = 200


def split_vanished(messages: Sequence[Outgoing]) -> tuple[tuple[Outgoing, ...], Sequence[Outgoing]]:
    """Those that are folded into one row, and those that each have their own."""
    lost = tuple(one for one in messages if one.status == "vanished")
    if len(lost) <= _MOST_UNFOLDED:
        return (), messages
    return lost, [one for one in messages if one.status != "vanished"]


def describe_loss(lost: Sequence[Outgoing]) -> str:
    return f"{len(lost):,} of your messages"


def remedies(keys: Keys, *, several: bool) -> str:
    if several:
        return keys.hints(reply="retry all", discard="discard all", fold="list them")
    return keys.hints(reply="retry", edit="edit", discard="discard")


class UnsentItems:
    def __init__(self) -> None:
        # The keys of the buses whose vanished messages are listed one by one.
        self.unfolded: set[str] = set()
        self._groups: dict[Key, tuple[Outgoing, ...]] = {}

    def group_at(self, key: Key) -> tuple[Outgoing, ...]:
        """The messages that this item stands for, if it is the row for many."""
        return self._groups.get(key, ())

    def build(self, buses: Iterable[OpenBus], belongs: Callable[[Session, Draft], bool]) -> list[FeedItem]:
        self._groups, items = {}, []
        for place, bus in enumerate(buses):
            session = bus.session
            lost, others = split_vanished([one for one in bus.unsent if belongs(session, one.draft)])
            items += _as_items(session, [one for one in others[-_MOST_SHOWN:] if not _has_come_back(session, one)])
            if lost:
                # It sorts before every unsent message, and has the time of the newest that was lost.
                key, newest = (math.inf, 0, place), lost[-1]
                draft = Draft(newest.draft.sender, text=describe_loss(lost), created=newest.draft.created)
                self._groups[key] = lost
                items += [item._replace(key=key) for item in _as_items(session, [newest._replace(draft=draft)])]
                items += _as_items(session, lost if session.key in self.unfolded else ())
        return sorted(items, key=lambda item: item.key)


def _has_come_back(session: Session, one: Outgoing) -> bool:
    return bool(one.record_id and one.status == "sent" and session.index.find(one.record_id))


def _as_items(session: Session, messages: Iterable[Outgoing]) -> list[FeedItem]:
    feed = Feed([])
    feed.set_unsent([(session, one) for one in messages])
    return feed.unsent
