"""What the address line says of the message that is being written."""

from collections.abc import Iterable

from leat_tui.desk.replies import reports_to_lead
from leat_tui.render.lines import Line
from leat_tui.render.palette import author_style
from leat_tui.render.safe import gist, safe_line
from leat_tui.ui.content.letter import Letter
from leat_tui.ui.hub import OpenBus

TYPING_HINTS = {"send": "sends", "leave": "leaves", "newline": "new line"}
QUEUE_HINTS = {"reply": "reply", "done": "done", "snooze": "snooze", "undo": "undo"}
READING_HINTS = {"compose": "write", "reply": "reply", "search": "search"}


def nobody(bus: OpenBus | None) -> Line:
    return [(bus.session.name, author_style(bus.session.name)), (" → no one yet", "muted")] if bus else []


def route(letter: Letter, *, name_bus: bool) -> Line:
    session = letter.bus.session
    names = ", ".join(letter.to) if len(letter.to) < 4 else f"{len(letter.to)} agents"
    to = f"#{letter.chan}" if letter.chan else names
    line = [(letter.sender, author_style(letter.sender)), (" → ", "muted"), (safe_line(to, 200), "text+bold")]
    if name_bus:
        line.append((f" on {safe_line(session.title)}", "accent"))
    parent = letter.answering
    if parent and reports_to_lead(session, letter.sender, parent.record):
        line.append((f" + report to {session.config.lead}", "accent"))
    if tag := letter.tag or (parent.record.tag if parent else ""):
        line.append((f" [{safe_line(tag, 30)}]", "muted"))
    if letter.priority != "normal":
        line.append((f" {letter.priority}", "error+bold"))
    if letter.attachment:
        line.append((f" + {safe_line(letter.attachment.rpartition('/')[2], 30)}", "code"))
    if any(clash.name == letter.sender for clash in letter.bus.survey.clashes) and not letter.bus.keeps_name:
        line.append((" (an agent's name?)", "warning"))
    return line


def replying(letter: Letter) -> Line:
    if not letter.parent:
        return []
    record = letter.parent.record
    author = (safe_line(record.sender, 40), author_style(record.sender))
    return [("  ↳ replying to ", "muted"), author, (f" {gist(record.text)}", "muted")]


def numbered_replies(labels: Iterable[str]) -> str:
    return "  ".join(f"{number} {safe_line(label)}" for number, label in zip(range(1, 10), labels, strict=False))
