"""What the index keeps of one record, as far as that needs no other record."""

from typing import Any

from leat_tui.model.asking import asks
from leat_tui.model.names import mentions
from leat_tui.model.needs.cues import cues_in, full_text
from leat_tui.model.query import fold
from leat_tui.model.record import PRIORITIES, Record, acknowledged_ids, alias_of, payload_text

# The columns that `describe` gives, with the SQL for each value. sqlite3 binds None and bools many times slower than
# ints and texts, so SQL makes the usual nulls.
_TEXT = "nullif(?, '')"
OWN_TIME = "nullif(?, -1)"
COLUMNS = {
    "sender": "?", "recipient": _TEXT, "chat": "?", "mark": "?", "line": "?", "fingerprint": "?",
    "own_clock": OWN_TIME, "time": "?", "seq": "?", "other_type": _TEXT, "key": _TEXT, "id": "?", "alias": _TEXT,
    "parent": _TEXT, "tag": _TEXT, "asks": "?", "priority": "?",
}  # fmt: skip
# What two records have in common when one is a copy of the other: the words, the tag and the priority.
Said = tuple[bytes, str, int]
# A kind and a target, as in the table `refs`.
Ref = tuple[str, str]
# These sort into the order in which lanes are merged: by the lane's clock, then a number or the author, the lane and
# the mark. Then come whether the clock is only when it was fetched, the channel, the line, what `describe` gives,
# and the refs. They are plain tuples because millions cross between processes.
Arrival = tuple[float, str | int, str, int, bool, str, bytes, tuple[Any, ...], bytes, Said | None, list[Ref]]


def describe(
    record: Record, mark: int, line: int, fingerprint: bytes, clock: float, time: float | None, fans_out: bool
) -> tuple[tuple[Any, ...], bytes, Said | None]:
    """The values of `COLUMNS`, the words, and what it said if it can be a copy."""
    chat, text, body = record.type == "message", record.text, record.fields.get("body")
    payload = payload_text(record) if type(body) is dict and body.get("payload") else ""
    words, priority = fold(full_text(record) if payload else text).encode(), PRIORITIES.index(record.priority)
    said: Said | None = None
    # Where records can differ in more than their words, only DMs with no parent or payload are copies.
    if fans_out or (record.to and chat and not (record.reply_to or payload)):
        said = (fold(text).encode() if payload else words, record.tag, priority)
    columns = (
        record.sender, record.to, 1 if chat else 0, mark, line, int.from_bytes(fingerprint, signed=True),
        -1 if clock == time else clock, time, record.seq, "" if chat else record.type, record.key, record.id,
        alias_of(record), record.reply_to, record.tag, 1 if chat and record.to and asks(text) else 0, priority,
    )  # fmt: skip
    return columns, words, said


def refs_of(record: Record) -> list[Ref]:
    if record.type != "message":
        return [("ack", target) for target in set(acknowledged_ids(record))] if record.type == "ack" else []
    text, body = record.text, record.fields.get("body")
    cues = cues_in(full_text(record) if type(body) is dict and body.get("payload") else text, body)
    refs = [("cue", word) for word in cues] if cues else []
    return refs + [("mention", name) for name in mentions(text)] if "@" in text else refs
