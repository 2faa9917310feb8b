"""The line above the composer, which always says who is writing to whom. It is also the search bar."""

from typing import TYPE_CHECKING

from textual import events

from leat_tui.desk.replies import reports_to_lead
from leat_tui.render.lines import Line, spread, width_of
from leat_tui.render.palette import author_style
from leat_tui.render.safe import gist, safe_line
from leat_tui.ui.content.letter import Letter
from leat_tui.ui.widgets.drawn import Drawn

if TYPE_CHECKING:
    from leat_tui.ui.window import Window

_HINTS = {
    "composer": {"send": "sends", "leave": "leaves", "newline": "new line"},
    "inbox": {"reply": "reply", "done": "done", "snooze": "snooze", "undo": "undo"},
    "view": {"compose": "write", "reply": "reply", "search": "search"},
}


class AddressLine(Drawn):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        # Where each hint starts, from the right, and its action.
        self._links: list[tuple[int, str]] = []

    def draw(self) -> list[Line]:
        window, letter = self.window, self.window.composer.letter
        width, in_inbox = max(20, self.size.width), window.panes.current.view.kind == "inbox"
        edge = "accent" if window.mode in ("composer", "search") else "muted"
        self._links = []
        if window.mode == "search":
            hint = " Tab widens or narrows · Enter browses · Esc cancels " if width > 70 else " Tab widens "
            typed = window.composer.searching.line(width - len(hint) - 5)
            lines = [spread([("─ / ", edge), *typed], [(hint, "muted")], width)]
        else:
            left = [("─ ", edge), *(self._route(letter) if letter else self._nobody()), (" ", "text")]
            hints = _HINTS["composer" if window.mode == "composer" else "inbox" if in_inbox and letter else "view"]
            lines = [[*left, *self._hints(hints, width_of(left), width, edge)]]
            if letter and letter.parent and not in_inbox:
                record = letter.parent.record
                author = (safe_line(record.sender, 40), author_style(record.sender))
                lines.append([("  ↳ replying to ", "muted"), author, (f" {gist(record.text)}", "muted")])
        if len(lines) != len(self.lines):
            self.styles.height = len(lines)
        return lines

    def _hints(self, hints: dict[str, str], start: int, width: int, edge: str) -> Line:
        """As many as fit."""
        labels = [f" {self.window.keys.label(action)} {words} " for action, words in hints.items()]
        while labels and start + len("".join(labels)) > width:
            labels.pop()
        at = width - len("".join(labels))
        line = [("─" * (at - start), edge), ("".join(labels), "muted")]
        for action, label in zip(hints, labels, strict=False):
            self._links.insert(0, (at, action))
            at += len(label)
        return line

    def _nobody(self) -> Line:
        bus = self.window.current_bus
        return [(bus.session.name, author_style(bus.session.name)), (" → no one yet", "muted")] if bus else []

    def _route(self, letter: Letter) -> Line:
        session = letter.bus.session
        names = ", ".join(letter.to) if len(letter.to) < 4 else f"{len(letter.to)} agents"
        to = f"#{letter.chan}" if letter.chan else names
        line = [(letter.sender, author_style(letter.sender)), (" → ", "muted"), (safe_line(to, 200), "text+bold")]
        if len(self.window.hub.buses) > 1:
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

    def on_click(self, event: events.Click) -> None:
        if self.window.clicked_outside_dialog():
            self.window.act(next((action for start, action in self._links if event.x >= start), "compose"))
