"""One line of typed text, for dialogs and the search bar. It is ready before any widget could mount."""

from leat_tui.render.lines import Line, width_of
from leat_tui.render.safe import safe

_LONGEST = 2000


class Field:
    def __init__(self, text: str = "") -> None:
        self.text, self.at = text, len(text)

    def insert(self, text: str) -> None:
        text = safe(" ".join(text[:_LONGEST].splitlines())).replace("\t", " ")[: _LONGEST - len(self.text)]
        self.text, self.at = self.text[: self.at] + text + self.text[self.at :], self.at + len(text)

    def press(self, key: str) -> None:
        text, at = self.text, self.at
        moves = {"left": at - 1, "right": at + 1, "home": 0, "ctrl+a": 0, "end": len(text), "ctrl+e": len(text)}
        word = text.rfind(" ", 0, len(text[:at].rstrip())) + 1
        cuts = {"backspace": (at - 1, at), "delete": (at, at + 1), "ctrl+u": (0, at), "ctrl+w": (word, at)}
        if key in moves:
            self.at = max(0, min(moves[key], len(text)))
        elif key in cuts and cuts[key][0] >= 0:
            self.text, self.at = text[: cuts[key][0]] + text[cuts[key][1] :], cuts[key][0]

    def line(self, width: int, placeholder: str = "") -> Line:
        before = self.text[: self.at][-width:]
        while width_of([(before, "")]) > max(0, width - 3):
            before = before[1:]
        cursor = (self.text[self.at : self.at + 1] or " ", "reverse")
        return [(before, "text"), cursor, (self.text[self.at + 1 :], "text") if self.text else (placeholder, "muted")]
