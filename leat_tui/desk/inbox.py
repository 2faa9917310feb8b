"""What awaits me: DMs and mentions that I have neither answered nor marked done."""

import json
from typing import NamedTuple

from leat_tui.model import clock
from leat_tui.model.names import members, nick
from leat_tui.store.database import marks
from leat_tui.sync.session import Session

# `until` for an item that is done, and so never comes back.
DONE = None


class InboxItem(NamedTuple):
    """Sorts most urgent first, then oldest first."""

    calm: int
    since: float
    n: int
    fingerprint: int
    sender: str


class _Mine(NamedTuple):
    """A message under one of my names."""

    time: float
    id: str
    to: str
    parent: str


class Inbox:
    """Reads each record once, so that keeping one of these makes the next look cheap."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._built_from: object = None
        self._last_n = 0
        # In arrival order.
        self._events: list[InboxItem | _Mine] = []
        self._by_id: dict[str, int] = {}

    def items(self, *, snoozed: bool = False) -> list[InboxItem]:
        """The open items. `snoozed` adds those that are hidden for now."""
        self._catch_up()
        session, now = self._session, clock.now()
        aside: dict[int, float] = dict(session.state.rows("SELECT item, coalesce(until, 0) FROM inbox"))
        done = sorted(((-until, item) for item, until in aside.items() if until <= 0), reverse=True)
        answers = session.outbox.answers()
        closed = {item for _, item in answers} | {item for _, item in done}
        found = self._replay(dict.fromkeys(session.outbox.links(), 0) | dict(answers), done)
        return sorted(
            one for one in found if one.fingerprint not in closed and (snoozed or aside.get(one.fingerprint, 0) <= now)
        )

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
                while done and done[-1][0] <= event.time:
                    clear(done.pop()[1])
                if len(theirs := waiting.get(nick(event.to), {})) == 1:
                    clear(next(iter(theirs)))
        return [item for theirs in waiting.values() for item in theirs.values()]

    def _catch_up(self) -> None:
        index, names = self._session.index, self._session.names
        if (source := (index.file, index.meta("removals"))) != self._built_from:
            self._built_from, self._last_n, self._events, self._by_id = source, 0, [], {}
        if not index.complete or (last := index.last_n) == self._last_n:
            return
        mine = [one.id for one in index.streams() if one.sender in names or set(names) & set(members(one.conversation))]
        mentioning = f"SELECT n FROM refs WHERE kind = 'mention' AND target IN ({marks(names)}) AND n > ?"
        in_streams = (
            "SELECT n FROM records INDEXED BY by_stream WHERE stream IN (SELECT value FROM json_each(?)) AND n > ?"
        )
        found = index.rows(
            "SELECT n, fingerprint, sender, recipient, id, coalesce(alias, ''), parent, priority, "
            "min(coalesce(time, at), at), first "
            f"FROM records WHERE n IN ({mentioning} UNION {in_streams}) AND n <= ? AND type IS NULL ORDER BY n",
            *names,
            self._last_n,
            json.dumps(mine),
            self._last_n,
            last,
        )
        for n, digest, sender, to, record_id, alias, parent, priority, since, first in found:
            if sender in names:
                self._events.append(_Mine(since, record_id, to or "", parent or ""))
            elif to in names or not self._is_copy_of_item(n, first):
                self._events.append(InboxItem(-priority, since, n, digest, sender))
                self._by_id[record_id] = self._by_id[alias] = digest
        self._by_id.pop("", None)
        self._last_n = last

    def _is_copy_of_item(self, n: int, first: int | None) -> bool:
        """A mention in a message sent to several is one item, and none if a copy was sent to me."""
        names = self._session.names
        if first is None and self._session.dialect.can("fan-out"):
            sql = f"SELECT 1 FROM records WHERE first = ? AND recipient IN ({marks(names)})"
            return bool(self._session.index.value(sql, n, *names))
        return first is not None

    def only_item_from(self, sender: str) -> int:
        """The item that a plain DM to `sender` would clear, or 0."""
        theirs = [item for item in self.items(snoozed=True) if nick(item.sender) == nick(sender)]
        return theirs[0].fingerprint if len(theirs) == 1 else 0


def set_aside(session: Session, item: int, until: float | None) -> None:
    """Done is stored as minus the time, since what a plain DM clears depends on which came first."""
    session.state.rows("INSERT OR REPLACE INTO inbox VALUES (?, ?)", item, -clock.now() if until is None else until)


def reopen(session: Session, item: int) -> None:
    session.state.rows("DELETE FROM inbox WHERE item = ?", item)


def next_waking(session: Session) -> float | None:
    due: float | None = session.state.value("SELECT min(until) FROM inbox WHERE until > ?", clock.now())
    return due
