"""A whole message for a reader of its own, and the things in it that can be copied."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from leat_tui.model.plural import counted
from leat_tui.model.record import Record
from leat_tui.render.body import Body, MessageRow
from leat_tui.render.document import MOST_CHARACTERS, MOST_LINES, parse
from leat_tui.render.emphasis import URL, emphasise
from leat_tui.render.inline import spans
from leat_tui.render.lines import first_lines
from leat_tui.render.plain import full_text
from leat_tui.render.safe import gist, safe

_STRETCH = 20_000


def reader_rows(
    record: Record, width: int, my_names: Collection[str] = (), terms: Sequence[str] = (), *, source: bool = False
) -> Iterator[MessageRow]:
    """Prose is wrapped to `width`, and code and tables may be wider. Rows are made only as they are asked for.

    A text too large to parse comes as its source, all of it wrapped.
    """
    text = full_text(record, MOST_CHARACTERS + 1)
    if len(text) <= MOST_CHARACTERS:
        text = safe(text).expandtabs(4)
        body = Body(width, my_names, terms, wrap_code=False)
        parts = None if source else parse(text)
        yield from body.rows(parts) if parts else body.source_rows(emphasise(text, my_names))
        return
    offset = 0
    for stretch, ends_line in _stretches(record):
        body = Body(width, my_names, terms)
        for row in body.source_rows([(safe(stretch).expandtabs(4), "text")]):
            yield row._replace(start=offset + row.start)
        offset += len(body.text) + ends_line


def _stretches(record: Record) -> Iterator[tuple[str, bool]]:
    """Each with whether a newline follows it."""
    text, start = full_text(record), 0
    while len(text) - start > _STRETCH:
        newline = text.rfind("\n", start, start + _STRETCH)
        yield (text[start : start + _STRETCH], False) if newline < 0 else (text[start:newline].removesuffix("\r"), True)
        start = start + _STRETCH if newline < 0 else newline + 1
    yield text[start:], False


class Copyable(NamedTuple):
    kind: Literal["code", "link"]
    # One line to choose it by.
    label: str
    # As written, tabs included, except that control characters are made visible.
    text: str


def copyables(record: Record) -> list[Copyable]:
    """The code blocks and links, in order. Of a huge message, only those that end within the parser's limits."""
    text = first_lines(safe(record.text[:MOST_CHARACTERS])[:MOST_CHARACTERS], MOST_LINES)
    parts = parse(text) or []
    if len(record.text) > MOST_CHARACTERS or len(text) < len(safe(record.text)):
        parts = parts[:-1]
    found = []
    for part in parts:
        if part.kind == "code" and part.text:
            name, count = gist(part.language, 20) or "code", part.text.count("\n") + 1
            found.append(Copyable("code", f"{name}, {counted(count, 'line')}: {gist(part.text, 80)}", part.text))
        for line in [part.text, *(cell for row in part.rows for cell in row)]:
            addresses = URL.findall(line) if part.kind == "code" else _addresses(line)
            found += [Copyable("link", gist(address), address) for address in addresses]
    return list(dict.fromkeys(found))


def _addresses(line: str) -> Iterator[str]:
    for kind, text in spans(line):
        if kind == "address":
            yield re.sub(r"""\s["'(].*""", "", text).strip().removeprefix("<").removesuffix(">")
        else:
            yield from URL.findall(text)
