"""How many cells text takes in a terminal.

Terminals disagree with each other, and with Rich, about emoji sequences and new characters. One such character would
shift the rest of its row and leave old letters on screen. So each is drawn in a form that has one width everywhere.
Only the screen gets that form: copied and printed text is as written.
"""

import unicodedata
from functools import lru_cache

from rich.cells import cell_len, get_character_cell_size

_FLAG_LETTERS = range(0x1F1E6, 0x1F200)
# The soft hyphen, the joiner, the keycap, variation selectors and skin tones: each only alters its neighbour.
_MODIFIERS = {0xAD, 0x200D, 0x20E3, *range(0xFE00, 0xFE10), *range(0x1F3FB, 0x1F400), *range(0xE0100, 0xE01F0)}
_WIDE_ONLY_IN_GLIBC = range(0x3248, 0x3250)
# Korean vowels and final consonants, which join the letter before them.
_JOINING_JAMO = {*range(0x1160, 0x1200), *range(0xD7B0, 0xD800)}


@lru_cache(8192)
def _agreed_form(char: str) -> str:
    code, category = ord(char), unicodedata.category(char)
    if code in _MODIFIERS:
        return ""
    if code in _FLAG_LETTERS:
        return chr(ord("A") + code - _FLAG_LETTERS.start)
    if category in ("Cn", "Cf") or code in _WIDE_ONLY_IN_GLIBC:
        return char if char == "\u200c" else "\ufffd"
    if category in ("Mn", "Me", "Mc", "Cc") or code in _JOINING_JAMO:
        return char
    usual = 2 if unicodedata.east_asian_width(char) in "WF" else 1
    return char if get_character_cell_size(char) == usual else "\ufffd"


@lru_cache(2048)
def _short_drawn(text: str) -> str:
    return "".join(map(_agreed_form, text))


def drawn(text: str) -> str:
    """What is sent to the terminal for safe text."""
    if text.isascii():
        return text
    return _short_drawn(text) if len(text) < 512 else "".join(map(_agreed_form, text))


def cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(drawn(text))


def fitting(text: str, width: int) -> int:
    """How many of the first characters fit in `width` cells. An accent stays with its letter."""
    if text.isascii():
        return max(0, min(len(text), width))
    for at, char in enumerate(text):
        width -= _character_cells(char)
        if width < 0:
            return at
    return len(text)


@lru_cache(8192)
def _character_cells(char: str) -> int:
    return cell_len(_agreed_form(char))
