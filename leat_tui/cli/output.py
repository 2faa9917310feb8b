"""Everything that a command prints goes through here, and so is made safe."""

import sys
from collections.abc import Iterable
from typing import Any

from leat_tui.render.safe import safe, safe_json

_lines = 0


def printed() -> bool:
    return _lines > 0


def say(text: str) -> None:
    global _lines
    _lines += 1
    print(safe(text))


def say_json(value: Any) -> None:
    say(safe_json(value))


def note(text: str) -> None:
    print(safe(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note("leat-tui: " + text.replace("\n", "\n    "))


def warn_of(notices: list[str]) -> None:
    while notices:
        warn(notices.pop(0))


class ProgressLine:
    """Shown only on a terminal, and wiped when the work is done."""

    def __init__(self) -> None:
        self._shown = ""

    def __call__(self, text: str) -> None:
        if text != self._shown and sys.stderr.isatty():
            self._shown = text
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        self("")


def say_table(rows: Iterable[list[str]]) -> None:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
