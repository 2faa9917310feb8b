"""The line above the composer, which always says who is writing to whom. It is also the search bar."""

from collections.abc import Mapping

from textual import events
from textual.message import Message

from leat_tui.render.lines import Line, fit, spread, width_of
from leat_tui.render.palette import Palette
from leat_tui.ui.content.address import AddressText
from leat_tui.ui.content.field import Field
from leat_tui.ui.keys import Keys
from leat_tui.ui.widgets.drawn import Drawn
from leat_tui.ui.widgets.messages import ActionRequested


class AddressLine(Drawn):
    class AnswerChosen(Message):
        def __init__(self, number: int) -> None:
            super().__init__()
            self.number = number

    def __init__(self, palette: Palette, keys: Keys) -> None:
        super().__init__(palette)
        self._keys = keys
        self._shown: AddressText | Field = AddressText([], [], {})
        # Where each hint starts, from the right, and its action.
        self._links: list[tuple[int, str]] = []
        # The line and the cells of each answer.
        self._buttons: list[tuple[int, range]] = []

    def show(self, shown: AddressText | Field) -> None:
        """A field is the search that is being typed."""
        self._shown = shown
        self.redraw_if_changed((shown.text, shown.at) if isinstance(shown, Field) else shown)

    def draw(self) -> list[Line]:
        shown, width = self._shown, max(20, self.size.width)
        self._links, self._buttons = [], []
        if isinstance(shown, Field):
            hint = " Tab widens or narrows · Enter browses · Esc cancels " if width > 70 else " Tab widens "
            lines = [spread([("─ / ", "accent"), *shown.line(width - len(hint) - 5)], [(hint, "muted")], width)]
        else:
            edge = "accent" if shown.active else "muted"
            left = [("─ ", edge), *shown.route, (" ", "text")]
            lines = [[*left, *self._hints(shown.hints, width_of(left), width, edge)]]
            lines += filter(None, shown.notes)
            lines += self._answer_lines(shown.answers, len(lines), width)
        if len(lines) != len(self.lines):
            self.styles.height = len(lines)
        return lines

    def _answer_lines(self, answers: tuple[str, ...], top: int, width: int) -> list[Line]:
        lines: list[Line] = []
        for number, words in enumerate(answers, 1):
            button = [(f" {number}", "surface+accent+bold"), (f" {words} ", "surface+text")]
            button = fit(button, min(width_of(button), width - 2))
            if not lines or width_of([*lines[-1], *button]) >= width:
                lines.append([])
            start = width_of(lines[-1]) + 1
            self._buttons.append((top + len(lines) - 1, range(start, start + width_of(button))))
            lines[-1] += [(" ", "text"), *button]
        return lines

    def _hints(self, hints: Mapping[str, str], start: int, width: int, edge: str) -> Line:
        """As many as fit."""
        labels = [f" {self._keys.label(action)} {words} " for action, words in hints.items()]
        while labels and start + len("".join(labels)) > width:
            labels.pop()
        at = width - len("".join(labels))
        line = [("─" * (at - start), edge), ("".join(labels), "muted")]
        for action, label in zip(hints, labels, strict=False):
            self._links.insert(0, (at, action))
            at += len(label)
        return line

    def on_click(self, event: events.Click) -> None:
        if not self.takes_click():
            return
        for number, (y, cells) in enumerate(self._buttons, 1):
            if event.y == y and event.x in cells:
                # By a double click's second half, the button may belong to the next item.
                if event.chain == 1:
                    self.post_message(self.AnswerChosen(number))
                return
        links = self._links if event.y == 0 else []
        self.post_message(ActionRequested(next((action for start, action in links if event.x >= start), "compose")))
