"""What awaits me: DMs and mentions that I have neither answered nor marked done."""

import json
from typing import NamedTuple

from leat_tui.model import clock
from leat_tui.model.names import members, nick
from leat_tui.store.database import marks
from leat_tui.sync.session import Session

# `until` for an item that is done, and so never comes back.
DONE = None


class Item(NamedTuple):
    """Sorts most urgent first, then oldest first."""

    calm: int
    since: float
    n: int
    print: int
    sender: str
    is_dm: bool


class Inbox:
    """Reads each record once, so that keeping one of these makes the next look cheap."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._built_from: object = None
        self._last_n = 0
        # In arrival order: an item, or (n, record id, recipient, parent) for a message of mine.
        self._events: list[Item | tuple[int, str, str, str]] = []
        self._by_id: dict[str, int] = {}

    def items(self, *, snoozed: bool = False) -> list[Item]:
        """The open items. `snoozed` adds those that are hidden for now."""
        self._catch_up()
        session, now = self._session, clock.now()
        set_aside: dict[int, float | None] = dict(session.state.rows("SELECT item, until FROM inbox"))
        answers = session.outbox.answers()
        decided = {record_id for record_id, _ in answers}
        closed = {item for _, item in answers} | {item for item, until in set_aside.items() if until is DONE}
        # A reply counts wherever the clocks have sorted it.
        closed.update(self._by_id.get(e[3], 0) for e in self._events if not isinstance(e, Item) and e[3])
        replied_at = {self._by_id.get(e[3]): e[0] for e in self._events if not isinstance(e, Item) and e[3]}
        waiting: dict[str, list[Item]] = {}
        for event in self._events:
            if isinstance(event, Item):
                if event.print not in closed or replied_at.get(event.print, 0) > event.n:
                    waiting.setdefault(nick(event.sender), []).append(event)
            elif event[2] and not event[3] and event[1] not in decided:
                # A plain DM written elsewhere. One sent from here was judged when it was sent.
                theirs = waiting.get(nick(event[2]), [])
                theirs[:] = [item for item in theirs if replied_at.get(item.print, event[0]) >= event[0]]
                if len(theirs) == 1:
                    theirs.clear()
        found = [item for theirs in waiting.values() for item in theirs if item.print not in closed]
        return sorted(item for item in found if snoozed or (set_aside.get(item.print) or 0) <= now)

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
            "SELECT n, print, sender, recipient, id, alias, parent, priority, min(coalesce(time, at), at), first "
            f"FROM records WHERE n IN ({mentioning} UNION {in_streams}) AND n <= ? AND type IS NULL ORDER BY n",
            *names,
            self._last_n,
            json.dumps(mine),
            self._last_n,
            last,
        )
        for n, print_, sender, to, record_id, alias, parent, priority, since, first in found:
            if sender in names:
                self._events.append((n, record_id, to or "", parent or ""))
            elif to in names or not self._is_copy_of_item(n, first):
                self._events.append(Item(-priority, since, n, print_, sender, to in names))
                self._by_id.update((name, print_) for name in (record_id, alias) if name)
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
        return theirs[0].print if len(theirs) == 1 else 0


def set_aside(session: Session, item: int, until: float | None) -> None:
    session.state.rows("INSERT OR REPLACE INTO inbox VALUES (?, ?)", item, until)


def reopen(session: Session, item: int) -> None:
    session.state.rows("DELETE FROM inbox WHERE item = ?", item)


def next_waking(session: Session) -> float | None:
    due: float | None = session.state.value("SELECT min(until) FROM inbox WHERE until > ?", clock.now())
    return due
