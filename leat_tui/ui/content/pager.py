"""Lines that may be wider than the screen, with sideways scrolling and a search."""

import re
from collections.abc import Sequence

from leat_tui.render.cells import cells
from leat_tui.render.lines import Line, character_at, overlay, part, plain, width_of
from leat_tui.ui.content.field import Field
from leat_tui.ui.content.scrolling import Scrolling

_STEPS = {"left": -1, "h": -1, "right": 1, "l": 1}


class Pager(Scrolling):
    """Scrolls like `Rows`. The lines must already be safe."""

    def __init__(self) -> None:
        self._lines: Sequence[Line] = [[("…", "muted")]]
        self._texts: Sequence[str] = ["…"]
        self.width, self.height = 80, 20
        self.top = self.left = 0
        self._typed: Field | None = None
        self._wanted = ""
        # The line and the character of the match that was last gone to.
        self._match: tuple[int, int] | None = None

    def use(self, lines: Sequence[Line], texts: Sequence[str]) -> None:
        """`texts` is the plain text of each line."""
        self.top = self.top * len(lines) // max(1, len(self._lines))
        self._lines, self._texts, self._match = lines, texts, None

    def rows_needed(self, most: int) -> int:
        return most

    def scroll(self, lines: int) -> None:
        self.top = max(0, min(self.top + lines, len(self._lines) - self.height))

    def to_top(self) -> None:
        self.top = self.left = 0

    def to_bottom(self) -> None:
        self.scroll(len(self._lines))

    def sideways(self, direction: int) -> None:
        widest = max(map(cells, self._texts[self.top : self.top + self.height]), default=0)
        self.left = max(0, min(self.left + direction * (self.width // 3), widest - self.width + 1))

    @property
    def position(self) -> float | None:
        return self.top / (len(self._lines) - self.height) if len(self._lines) > self.height else None

    def press(self, key: str, text: str) -> bool:
        """False for a key that means nothing here."""
        if self._typed and key in ("enter", "escape", "ctrl+c"):
            self._typed, self._wanted = None, self._wanted * (key == "enter")
        elif self._typed:
            self._typed.insert(text) if text else self._typed.press(key)
            self._wanted, self._match = self._typed.text, None
            self._find(1)
        elif key == "/":
            self._typed, self._wanted = Field(), ""
        elif key in ("n", "N"):
            self._find(1 if key == "n" else -1)
        elif key in _STEPS:
            self.sideways(_STEPS[key])
        else:
            return False
        return True

    @property
    def search_words(self) -> str:
        """What is being searched for, if anything."""
        if not (self._typed or self._wanted):
            return ""
        outcome = (
            "not found" if self._wanted and not self._match else "Enter keeps" if self._typed else "n next · N back"
        )
        return f"/{self._wanted}{'▏' * bool(self._typed)} · {outcome}"

    def _starts(self, number: int) -> list[int]:
        found = re.finditer(re.escape(self._wanted), self._texts[number], re.IGNORECASE) if self._wanted else ()
        return [match.start() for match in found]

    def _find(self, direction: int) -> None:
        """It goes round at either end."""
        count, wanted = len(self._texts), self._wanted.lower()
        line, at = self._match or (self.top, -1)
        self._match = None
        for step in range(count + 1) if wanted and count else ():
            number = (line + step * direction) % count
            if wanted in self._texts[number].lower():
                starts = [start for start in self._starts(number)[::direction] if step or (start - at) * direction > 0]
                if starts:
                    self._show(number, starts[0])
                    return

    def _show(self, number: int, start: int) -> None:
        self._match, cell = (number, start), cells(self._texts[number][:start])
        if not self.top <= number < self.top + self.height:
            self.top = max(0, number - self.height // 3)
        if not self.left <= cell < self.left + self.width - 1 - cells(self._wanted):
            self.left = 0 if cell + cells(self._wanted) < self.width - 1 else max(0, cell - self.width // 3)

    def lines(self) -> list[Line]:
        self.scroll(0)
        return [self._line(number) for number in range(self.top, min(len(self._lines), self.top + self.height))]

    def _line(self, number: int) -> Line:
        line = self._lines[number]
        first = character_at(line, self.left)
        if width_of(part(line, 0, first)) < self.left:
            first += 1  # The edge cuts a wide character.
        indent = " " * max(0, width_of(part(line, 0, first)) - self.left)
        line = part(line, first, first + 4 * self.width)
        for start in self._starts(number):
            if first - len(self._wanted) < start < first + len(plain(line)):
                style = "match+underline" if (number, start) == self._match else "match"
                line = overlay(line, start - first, start - first + len(self._wanted), style)
        return [("‹" if self.left and self._texts[number] else " ", "muted"), (indent, "text"), *line]
