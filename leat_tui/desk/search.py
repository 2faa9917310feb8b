"""Answering a search from the index."""

from leat_tui.desk.unread import open_streams
from leat_tui.model.names import channel_key, members, nick
from leat_tui.model.query import Query, fold
from leat_tui.store.busstore import BusStore
from leat_tui.store.index import Stream
from leat_tui.store.queries.search import matching


def _is_named(name: str, wanted: list[str]) -> bool:
    """A nick finds every restart of its agent."""
    return any(fold(one.removeprefix("@")) in (fold(name), fold(nick(name))) for one in wanted)


def _passes(stream: Stream, filters: dict[str, list[str]]) -> bool:
    ends = members(stream.conversation)
    target = next((name for name in ends if name != stream.sender), stream.sender) if ends else stream.conversation

    def is_in(place: str) -> bool:
        if place.startswith("@"):
            return any(_is_named(name, [place]) for name in ends)
        return fold(channel_key(place.removeprefix("#"))) == fold(stream.conversation)

    return (
        ("from" not in filters or _is_named(stream.sender, filters["from"]))
        and ("to" not in filters or _is_named(target, filters["to"]))
        and ("in" not in filters or any(map(is_in, filters["in"])))
    )


def search(
    store: BusStore, query: Query, conversation: str | None = None, sender: str = "", after_n: int = 0
) -> list[int]:
    """The n of each match, rising. `after_n` lets a live search look only at what is new."""
    index, filters, streams = store.index, query.filters, None
    if conversation is not None or sender or filters.keys() & {"from", "to", "in"}:
        streams = [
            one.id for one in index.streams(conversation) if sender in ("", one.sender) and _passes(one, filters)
        ]
    unread = open_streams(store) if query.unread else []
    seen = {one.stream.id: one.cursor.seen for one in unread}
    return matching(index, query, streams, seen, [mail.n for one in unread for mail in one.missed], after_n)
