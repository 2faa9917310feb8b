"""What is unread, and moving cursors."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from leat_tui.disk import locked
from leat_tui.model.names import channel_key, members
from leat_tui.store.cursors import Cursor, Place
from leat_tui.store.index import Stream
from leat_tui.sync.session import Session

# Where each receipt is a request, skimming a long backlog sends only the newest.
_MOST_RECEIPTS_BY_EYE = 50


class Open(NamedTuple):
    """A stream of someone else's records that goes on past my cursor."""

    stream: Stream
    place: Place
    cursor: Cursor


def open_streams(session: Session, conversation: str | None = None, name: str = "") -> list[Open]:
    if not session.index.complete:
        return []
    names = (name,) if name else session.names
    cursors, found = session.cursors.of(names, conversation), []
    for stream in session.index.streams(conversation):
        if stream.sender not in names:
            reader = name or (session.name_in(stream.conversation) if len(names) > 1 else names[0])
            place = Place(reader, stream.conversation, stream.lane)
            cursor = cursors.get(place) or Cursor()
            if stream.last_mark > cursor.seen:
                found.append(Open(stream, place, cursor))
    return found


class UnreadCounter:
    """Counts unread chat messages for each stream, and counts again only when one has moved."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._counts: dict[tuple[Stream, int], int] = {}

    def count(self) -> dict[Stream, int]:
        sql = "SELECT count(*) FROM records INDEXED BY by_stream WHERE stream = ? AND mark > ? AND type IS NULL"
        counts = {}
        for stream, _, (_, seen) in open_streams(self._session):
            known = self._counts.get((stream, seen)) if seen else stream.messages
            counts[stream, seen] = self._session.index.value(sql, stream.id, seen) if known is None else known
        self._counts = counts
        return {stream: count for (stream, _), count in counts.items() if count}


def first_unread(session: Session, conversation: str) -> int | None:
    sql = "SELECT n FROM records INDEXED BY by_stream WHERE stream = ? AND mark > ? AND type IS NULL LIMIT 1"
    found = [session.index.value(sql, one.stream.id, one.cursor.seen) for one in open_streams(session, conversation)]
    return min(filter(None, found), default=None)


def read_through(session: Session, conversation: str, n: int) -> None:
    """The human has had this conversation on screen as far as record `n`."""
    sql = "SELECT mark FROM records INDEXED BY by_stream WHERE stream = ? AND mark > ? AND n <= ? ORDER BY mark DESC"
    reached = [
        (one, mark)
        for one in open_streams(session, conversation)
        if (mark := session.index.value(f"{sql} LIMIT 1", one.stream.id, one.cursor.seen, n))
    ]
    _advance(session, reached, on_screen=True)


def mark_read(session: Session, conversation: str | None = None, sender: str = "") -> None:
    """A conversation, all that one author wrote, or everything."""
    found = [one for one in open_streams(session, conversation) if sender in ("", one.stream.sender)]
    _advance(session, [(one, one.stream.last_mark) for one in found], on_screen=True)


def mark_unread(session: Session, conversation: str, n: int) -> None:
    """From record `n` on. Only the screen's count goes back: no receipt does, and `read` repeats nothing."""
    name, back = session.name_in(conversation), {}
    for stream in session.index.streams(conversation):
        sql = "SELECT min(mark) FROM records INDEXED BY by_stream WHERE stream = ? AND n >= ?"
        if mark := session.index.value(sql, stream.id, n):
            back[Place(name, conversation, stream.lane)] = mark - 1
    session.cursors.rewind(back)


def _advance(session: Session, reached: list[tuple[Open, int]], *, on_screen: bool, receipts: bool = True) -> None:
    owed: list[tuple[str, str, int]] = []
    if receipts and session.dialect.can("receipts"):
        most = 1 if session.dialect.can("shared cursors") else _MOST_RECEIPTS_BY_EYE if on_screen else -1
        sql = "SELECT seq FROM records WHERE stream = ? AND mark > ? AND mark <= ? AND recipient = ?"
        for (stream, place, cursor), mark in reached:
            if place.name in members(place.conversation):
                values = (stream.id, cursor.delivered, mark, place.name, most)
                seqs = session.index.numbers(f"{sql} ORDER BY seq DESC LIMIT ?", *values)
                owed += [(place.name, stream.sender, seq) for seq in seqs]
    session.cursors.advance({one.place: mark for one, mark in reached}, on_screen=on_screen, receipts=owed)


def _addressed(session: Session, name: str, sender: str) -> Iterator[Open]:
    channels = set(map(channel_key, session.state.subscriptions(name)))
    for one in open_streams(session, name=name):
        conversation = one.stream.conversation
        wanted = conversation in channels or name in members(conversation)
        if wanted and sender in ("", one.stream.sender) and one.stream.last_mark > one.cursor.delivered:
            yield one


def _in_order(session: Session, streams: Iterable[Open]) -> list[int]:
    sql = (
        "SELECT coalesce(time, 0), sender, coalesce(seq, 0), n FROM records WHERE stream = ? AND mark > ? AND mark <= ?"
    )
    found = [
        row
        for stream, _, cursor in streams
        for row in session.index.rows(sql, stream.id, cursor.delivered, stream.last_mark)
    ]
    found.sort(key=(lambda row: row[2]) if session.dialect.can("numbered") else None)
    return [row[3] for row in found]


def undelivered(session: Session, name: str, sender: str = "") -> list[int]:
    """What `read` would print: DMs and subscribed channels, of every type, by time, author and seq."""
    return _in_order(session, _addressed(session, name, sender))


@contextmanager
def delivery(session: Session, name: str, sender: str = "") -> Iterator[list[int]]:
    """Cursors move only if the block ends well, so a crash repeats and never loses."""
    with locked(session.state.folder / f"read-{name}.lock", 60, f"reading as {name}"):
        streams = list(_addressed(session, name, sender))
        yield _in_order(session, streams)
        _advance(session, [(one, one.stream.last_mark) for one in streams], on_screen=False)


def skip_backlog(session: Session, name: str) -> None:
    reached = [(one, one.stream.last_mark) for one in _addressed(session, name, "")]
    _advance(session, reached, on_screen=False, receipts=False)
