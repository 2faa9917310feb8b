"""Everything that a command prints goes through here, and so is made safe."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from leat_tui.errors import cause
from leat_tui.render.safe import safe, safe_json

_lines = 0


def printed() -> bool:
    return _lines > 0


def say(text: str, flush: bool = False) -> None:
    global _lines
    _lines += 1
    print(safe(text), flush=flush)


def say_json(value: Any) -> None:
    say(safe_json(value))


def note(text: str) -> None:
    """A full or closed standard error must not change what a command does, nor its exit code."""
    try:
        print(safe(text), file=sys.stderr, flush=True)
    except OSError:
        abandon(sys.stderr)


def abandon(stream: TextIO) -> None:
    """Send what is left of a broken stream nowhere, or Python would fail on it again as it exits."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def already_done(what: str) -> Iterator[None]:
    """For printing the result of something that must not be run again: failing to print it is no failure."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        abandon(sys.stdout)
        warn(f"{what}, but that could not be printed: {cause(error)}")


def warn(text: str) -> None:
    note("leat-tui: " + text.replace("\n", "\n    "))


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
