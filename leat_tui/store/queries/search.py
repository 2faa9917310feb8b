"""Finding records by their words and fields."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from leat_tui.buses.features import Feature
from leat_tui.model.jsontext import whole
from leat_tui.model.names import channel_key
from leat_tui.model.query import Query, fold
from leat_tui.store.database import JSON_LIST, marks
from leat_tui.store.index import Index

_TYPE = "coalesce(r.other_type, 'message')"


def matching(
    index: Index, query: Query, streams: list[int] | None, seen: Mapping[int, int], missed: list[int], after_n: int
) -> list[int]:
    """The n of each match in `streams`, rising. For `is:unread`, `seen` has each stream's cursor."""
    about_words: list[str] = []
    about_record: list[str] = []
    values: list[object] = []
    # The longest term first: it is likely the rarest, and the rest are tried only where it matched.
    for term in sorted(query.terms, key=len, reverse=True):
        about_words.append("w.text GLOB ?")
        values.append("*" + "".join(f"[{char}]" if char in "*?[" else char for char in term) + "*")
    if streams is not None:
        about_record.append(f"+r.stream IN {JSON_LIST}")
        values.append(json.dumps(streams))
    for name, column, shown in (("tag", "tag", "r.tag"), ("type", "other_type", _TYPE)):
        if wanted := {fold(value) for value in query.filters.get(name, [])}:
            known = index.rows(f"SELECT DISTINCT {column} FROM records WHERE {column} IS NOT NULL AND n > ?", after_n)
            spellings = [one for (one,) in [*known, ("message",)] if fold(one) in wanted]
            about_record.append(f"{shown} IN ({marks(spellings)})")
            values += map(whole, spellings)
    for comparison, moment in (("<", query.before), (">=", query.after)):
        if moment is not None:
            about_record.append(f"coalesce(r.time, r.at) {comparison} ?")
            values.append(moment)
    if query.unread:
        index.connection().create_function("seen_mark", 1, seen.get, deterministic=True)
        about_record.append(f"r.chat AND (r.mark > seen_mark(r.stream) OR +r.n IN {JSON_LIST})")
        values.append(json.dumps(missed))
    if about_words:
        source, n = "words w" + (" CROSS JOIN records r ON r.n = w.n" if about_record else ""), "w.n"
    else:
        source, n = "records r", "r.n"
    condition = " AND ".join([*about_words, *about_record, f"{n} > ?"])
    # As one row: Python gives up its lock for each row fetched, and a common word has very many.
    found = index.value(f"SELECT json_group_array({n}) FROM {source} WHERE {condition}", *values, after_n)
    return sorted(json.loads(found))


class Exactly(NamedTuple):
    """Fields that a record must have, to the letter. An empty one matches any."""

    sender: str = ""
    to: str = ""
    chan: str = ""
    tag: str = ""
    type: str = ""
    since: float | None = None


def having(index: Index, fields: Exactly) -> list[int]:
    filters = {
        "sender = ?": fields.sender,
        "recipient = ?": fields.to,
        "tag = ?": fields.tag,
        f"{_TYPE} = ?": fields.type,
        "conversation = ?": fields.chan and index.conversation_id(channel_key(fields.chan)),
        "coalesce(time, at) >= ?": fields.since,
    }
    wanted = {sql: whole(value) if isinstance(value, str) else value for sql, value in filters.items() if value}
    return index.numbers(f"SELECT n FROM records r WHERE {' AND '.join(wanted) or 1}", *wanted.values())


def oldest_first(index: Index, numbers: list[int]) -> list[int]:
    """By time, with each lane's own order kept. On screen, a late record stays where it arrived instead."""
    order = "seq" if index.dialect.can(Feature.SERVER_NUMBERS) else "clock, n"
    return index.numbers(f"SELECT n FROM records WHERE n IN {JSON_LIST} ORDER BY {order}", json.dumps(numbers))
