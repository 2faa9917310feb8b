"""What the index keeps of one record, as far as that needs no other record, and the order in which records go in."""

import heapq
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from leat_tui.model.asking import asks
from leat_tui.model.jsontext import string
from leat_tui.model.names import mentions
from leat_tui.model.query import fold
from leat_tui.model.record import PRIORITIES, Record, acknowledged_ids, payload_text

# The columns that `describe` gives, with the SQL for each value. sqlite3 binds None and bools many times slower than
# ints and texts, so SQL makes the usual nulls.
_TEXT = "nullif(?, '')"
OWN_TIME = "nullif(?, -1)"
COLUMNS = {
    "sender": "?", "recipient": _TEXT, "chat": "?", "mark": "?", "line": "?", "fingerprint": "?",
    "own_clock": OWN_TIME, "time": "?", "seq": "?", "other_type": _TEXT, "key": _TEXT, "id": "?", "alias": _TEXT,
    "parent": _TEXT, "tag": _TEXT, "asks": "?", "priority": "?",
}  # fmt: skip
_RANK = {priority: rank for rank, priority in enumerate(PRIORITIES)}
_SORTED_AT_ONCE, _RUN = 1000, 200
# What two records have in common when one is a copy of the other: the words, the tag and the priority.
Said = tuple[bytes, str, int]
# A kind and a target, as in the table `refs`.
Ref = tuple[str, str]
# Whether the lane's clock is only when the record was fetched, the channel, the line, and what `describe` gives.
Details = tuple[bool, str, bytes, tuple[list[Any], bytes, Said | None, list[Ref]]]
# These sort into the order in which lanes are merged: by the lane's clock, then a number or the author, the lane and
# the place in it. The details wait packed: as thirty small objects each, they would overflow the processor's cache
# and double the time of a build.
Arrival = tuple[float, str | int, str, int, bytes]
pack = msgspec.msgpack.Encoder().encode
unpack_details = msgspec.msgpack.Decoder(Details).decode
unpack_run = msgspec.msgpack.Decoder(list[Arrival]).decode


def describe(
    record: Record, mark: int, line: int, fingerprint: int, clock: float, time: float | None, fans_out: bool
) -> tuple[tuple[Any, ...], bytes, Said | None, list[Ref]]:
    """The values of `COLUMNS`, the words, what it said if it can be a copy, and the refs."""
    chat, to, text, body = record.type == "message", record.to, record.text, record.fields.get("body")
    alias = payload = ""
    if type(body) is dict:
        alias, payload = string(body.get("id")), payload_text(record) if body.get("payload") else ""
    words, priority = fold(f"{text}\n{payload}" if payload else text).encode(), _RANK[record.priority]
    said: Said | None = None
    # Where records can differ in more than their words, only DMs with no parent or payload are copies.
    if fans_out or (to and chat and not (record.reply_to or payload)):
        said = (fold(text).encode() if payload else words, record.tag, priority)
    columns = (
        record.sender, to, 1 if chat else 0, mark, line, fingerprint,
        -1 if clock == time else clock, time, record.seq, "" if chat else record.type, record.key, record.id,
        alias, record.reply_to, record.tag, 1 if chat and to and asks(text) else 0, priority,
    )  # fmt: skip
    if chat:
        return columns, words, said, [("mention", name) for name in mentions(text)] if "@" in text else []
    return columns, words, said, [("ack", one) for one in set(acknowledged_ids(record)) if record.type == "ack"]


def merged(sources: Iterable[Iterator[list[Arrival]]], most: int = _SORTED_AT_ONCE) -> Iterator[list[Arrival]]:
    """Each source gives its arrivals in order, a run at a time, and so does this. One sort merges `most` at once."""
    at_once, length = min(most, _SORTED_AT_ONCE), min(most, _RUN)
    # Each source that has more, under the last arrival that it gave. The one that is furthest behind is read next.
    behind: list[tuple[Any, int, Iterator[list[Arrival]]]] = [((), at, one) for at, one in enumerate(sources)]
    waiting: list[Arrival] = []
    enough = at_once
    while behind:
        _, number, source = behind[0]
        if (run := next(source, None)) is None:
            heapq.heappop(behind)
        elif run:
            heapq.heapreplace(behind, (run[-1], number, source))
            waiting += run
        if len(waiting) >= enough or not behind:
            waiting.sort()
            ready = bisect_right(waiting, behind[0][0]) if behind else len(waiting)
            yield from (waiting[at : min(at + length, ready)] for at in range(0, ready, length))
            del waiting[:ready]
            enough = len(waiting) + at_once
