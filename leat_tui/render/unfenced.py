"""Recognising a program's output that was pasted without a fence. Read as Markdown, it would lose its signs."""

import re
from collections.abc import Callable

# Gives a line by its number, or "" past the end.
Lines = Callable[[int], str]

# A line such as `    ~~~~^^^^`, which points at the line above it.
POINTER = re.compile(r"(?:[ E|]* [~-]*\^[~^-]*(?: .*)?|(?=[~^]{3})~*\^[~^]*)$")
# Every start that `language_at` accepts, and a few more.
MAY_START = r'Traceback \(|File "|diff --git |@@ |>>> |[-+]|[ E|]*[~-]*\^|[{\[]$'

_TRACEBACK = re.compile(r' *(?:Traceback \(most recent call last\):|File "[^"]+", line \d+)')
_DIFF = re.compile(r"diff --git |@@ -\d.* @@")
_IN_DIFF = re.compile(r"[ +\-\\]|@@|diff --git |index \w+\.\.|(?:new|deleted|old) (?:file )?mode |rename |similarity ")
_AFTER_BLANK_IN_DIFF = re.compile(r"[ +]|-(?! \S|--$)|@@|diff --git ")
_EXCEPTION = re.compile(r"[\w.]+(?::|$)")


def language_at(line: Lines, number: int) -> str | None:
    """What kind of output starts at this line, if any does."""
    text = line(number)
    if _TRACEBACK.match(text):
        return "traceback"
    if _DIFF.match(text) or (text.startswith(("-", "+")) and text != "---" and _has_both_signs(line, number)):
        return "diff"
    if text in ("{", "[") and line(number + 1).startswith(" "):
        return "json"
    if text.startswith(">>> ") or POINTER.match(line(number + 1)):
        return "output"
    return None


def _has_both_signs(line: Lines, number: int) -> bool:
    sign = line(number)[0]
    for later in range(number + 1, number + 12):
        if (other := line(later)[:1]) != sign:
            return other in ("-", "+")
    return False


def continues(language: str, line: Lines, number: int) -> bool:
    text, before = line(number), line(number - 1)
    if language == "diff":
        return bool(_IN_DIFF.match(text) if text else _AFTER_BLANK_IN_DIFF.match(line(number + 1)))
    if text.startswith(" ") or POINTER.match(text):
        return True
    if language == "json":
        return text in ("}", "]") and before.startswith(" ")
    if language == "traceback":
        return before.startswith(" ") and bool(_EXCEPTION.match(text))
    return bool(text) and (before.startswith((">>> ", "... ")) or text.startswith(">>> "))
