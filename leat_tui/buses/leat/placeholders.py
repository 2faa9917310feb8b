"""The form of a trimmed lane: each trimmed line becomes a placeholder, and every other keeps its bytes and place.

Go leat and mcp-dispatch keep a count of lines as their cursor, so a line can't go. They take the count of lines that
aren't blank as the next `seq`, so it can't be emptied either. They count a lone byte order mark and deliver nothing
for it, and every leat-tui reads it as a line with no record and no damage.
"""

from leat_tui.buses.trimming import Trim
from leat_tui.errors import Contended
from leat_tui.model.jsontext import Damaged, objects_in, string

PLACEHOLDER = "\ufeff".encode()


def count_placeholders(lane: bytes) -> int:
    return lane.split(b"\n").count(PLACEHOLDER)


def with_placeholders(lane: bytes, committed: bytes, trim: Trim) -> bytes:
    """Only lines that `committed` has too are trimmed, since the history is all that keeps them."""
    lines, safe = lane.split(b"\n"), committed.split(b"\n")
    for number, record_id in [trim.last, *trim.lines.items()]:
        ids = _ids(lines[number - 1]) if number <= len(lines) else []
        if record_id not in ids:
            raise Contended("a lane was rewritten meanwhile")
        line = lines[number - 1]
        # mcp-dispatch takes a lone carriage return for the end of a line, so such a line counts as two.
        is_one_record = len(ids) == 1 and b"\r" not in line[:-1]
        if number in trim.lines and is_one_record and number < len(safe) and safe[number - 1] == line:
            lines[number - 1] = PLACEHOLDER
    return b"\n".join(lines)


def _ids(line: bytes) -> list[str]:
    try:
        return [string(fields.get("id")) for fields in objects_in(line)]
    except Damaged:
        return []
