"""What is worth knowing of a record beside its text."""

from leat_tui.model import clock
from leat_tui.model.record import Record, claimed_sender, lifetime
from leat_tui.render.safe import safe_line


def labels(record: Record, time: float | None) -> list[tuple[str, str]]:
    """(kind, words) for each label. Words, so none needs colour."""
    found = []
    if record.doubt:
        found.append(("mismatch", f"(✗ {record.doubt})"))
    if record.priority != "normal":
        found.append((record.priority, "!! urgent" if record.priority == "urgent" else "! high"))
    if record.type != "message":
        found.append(("type", f"◆ {safe_line(record.type, 40)} {safe_line(record.key, 60)}".rstrip()))
    if record.tag:
        found.append(("tag", f"[{safe_line(record.tag, 60)}]"))
    if claimed := claimed_sender(record):
        found.append(("mismatch", f"(body claims to be from {safe_line(claimed, 60)})"))
    if time is not None and (life := lifetime(record)):
        left = time + life - clock.now()
        if left < clock.HOUR:
            found.append(("expiry", "(expired)" if left <= 0 else f"(expires in {clock.span(left)})"))
    return found
