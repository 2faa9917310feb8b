"""Telling a paste from typing, when the terminal doesn't mark it."""

from collections.abc import Iterator
from typing import NamedTuple

# No hand presses the next key this many seconds after Enter.
PASTE_GAP = 0.03
# Once a paste is known, this much of a pause in it is put down to the network.
_PASTE_PAUSE = 0.09


class Press(NamedTuple):
    key: str
    # What it would type.
    text: str


class PasteDetector:
    """Holds an Enter in the composer back for a moment. If text follows at once, it was a line break in a paste."""

    def __init__(self) -> None:
        self.holds_enter = False
        self._is_pasting = False
        self._last_key, self._last_at = "", 0.0

    def take(self, press: Press, at: float) -> Iterator[Press]:
        """What must be acted on first. Then call `meaning` for the press itself."""
        gap, self._last_at = at - self._last_at, at
        is_text = bool(press.key and press.text) or press.key in _AS_TEXT
        self._is_pasting = is_text and gap < (_PASTE_PAUSE if self._is_pasting else PASTE_GAP * self.holds_enter)
        if self.holds_enter:
            self.holds_enter = False
            yield Press("", "\n") if self._is_pasting else Press("enter", "")

    def meaning(self, press: Press, *, is_writing: bool) -> Press | None:
        """None for a press that is held back, or that is the second half of a line break."""
        before, self._last_key = self._last_key, press.key
        if self._is_pasting and press.key in _AS_TEXT:
            return None if (before, press.key) == ("enter", "ctrl+j") else Press("", _AS_TEXT[press.key])
        self.holds_enter = is_writing and press.key == "enter"
        return None if self.holds_enter else press

    def release(self, at: float) -> bool:
        """Whether the Enter that came at that time is still held, and so was meant as one."""
        if released := self.holds_enter and at == self._last_at:
            self.holds_enter = False
        return released


_AS_TEXT = {"enter": "\n", "ctrl+j": "\n", "tab": "\t"}
