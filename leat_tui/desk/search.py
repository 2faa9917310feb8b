"""Answering a search from the index."""

import json

from leat_tui.desk.reading import open_streams
from leat_tui.model.jsontext import whole
from leat_tui.model.names import channel_key, members, nick
from leat_tui.model.query import Query, fold
from leat_tui.store.database import marks
from leat_tui.store.index import Stream
from leat_tui.sync.session import Session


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
    session: Session, query: Query, conversation: str | None = None, sender: str = "", after_n: int = 0
) -> list[int]:
    """The n of each match, rising. `after_n` lets a live search look only at what is new."""
    index, filters = session.index, query.filters
    about_words: list[str] = []
    about_record: list[str] = []
    values: list[object] = []
    # The longest term first: it is likely the rarest, and the rest are tried only where it matched.
    for term in sorted(query.terms, key=len, reverse=True):
        about_words.append("w.text GLOB ?")
        values.append("*" + "".join(f"[{char}]" if char in "*?[" else char for char in term) + "*")
    if conversation is not None or sender or filters.keys() & {"from", "to", "in"}:
        streams = [one for one in index.streams(conversation) if sender in ("", one.sender) and _passes(one, filters)]
        about_record.append("+r.stream IN (SELECT value FROM json_each(?))")
        values.append(json.dumps([one.id for one in streams]))
    for name, column in (("tag", "r.tag"), ("type", "coalesce(r.type, 'message')")):
        if wanted := {fold(value) for value in filters.get(name, [])}:
            known = index.rows(f"SELECT DISTINCT {name} FROM records WHERE {name} IS NOT NULL AND n > ?", after_n)
            spellings = [one for (one,) in [*known, ("message",)] if fold(one) in wanted]
            about_record.append(f"{column} IN ({marks(spellings)})")
            values += map(whole, spellings)
    for comparison, moment in (("<", query.before), (">=", query.after)):
        if moment is not None:
            about_record.append(f"coalesce(r.time, r.at) {comparison} ?")
            values.append(moment)
    if query.unread:
        seen = {one.stream.id: one.cursor.seen for one in open_streams(session)}
        index.connection().create_function("seen_mark", 1, seen.get, deterministic=True)
        about_record.append("r.type IS NULL AND r.mark > seen_mark(r.stream)")
    if about_words:
        source, n = "words w" + (" CROSS JOIN records r ON r.n = w.n" if about_record else ""), "w.n"
    else:
        source, n = "records r", "r.n"
    condition = " AND ".join([*about_words, *about_record, f"{n} > ?"])
    # As one row: Python gives up its lock for each row fetched, and a common word has very many.
    found = index.value(f"SELECT json_group_array({n}) FROM {source} WHERE {condition}", *values, after_n)
    return sorted(json.loads(found))


def oldest_first(session: Session, numbers: list[int]) -> list[int]:
    """By time, with each lane's own order kept. On screen, a late record stays where it arrived instead."""
    order = "seq" if session.dialect.can("numbered") else "clock, n"
    sql = f"SELECT n FROM records WHERE n IN (SELECT value FROM json_each(?)) ORDER BY {order}"
    return session.index.numbers(sql, json.dumps(numbers))
