"""A table, fitted to a width: whole if it can be, then with wrapped cells, and last as a list of its rows."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from leat_tui.render.cells import cells
from leat_tui.render.lines import Line, plain, width_of, wrap

_BETWEEN = " │ "
# A column is not squeezed below this, nor below its longest word, up to _LONGEST_WORD.
_NARROWEST, _LONGEST_WORD = 10, 24


def table_lines(rows: Sequence[Sequence[Line]], aligns: Sequence[str], width: int) -> Iterator[Line]:
    """The first row is the header."""
    columns = list(zip(*rows, strict=True))
    natural = [max(1, *map(width_of, column)) for column in columns]
    widths = _shared(columns, natural, width - len(_BETWEEN) * (len(columns) - 1))
    if widths is None:
        yield from _as_list(rows, width)
        return
    rule: Line = [("─┼─".join("─" * one for one in widths), "muted")]
    for number, row in enumerate(rows):
        if number == 1 or (number and widths != natural):
            yield rule
        wrapped = [[cell] if width_of(cell) <= one else wrap(cell, one) for cell, one in zip(row, widths, strict=True)]
        for across in zip_longest(*wrapped):
            line: Line = []
            for cell, one, align in zip(across, widths, aligns, strict=True):
                spare = one - width_of(cell or [])
                left = {"right": spare, "center": spare // 2}.get(align, 0)
                line += [(" " * left, "text"), *(cell or []), (" " * (spare - left), "text"), (_BETWEEN, "muted")]
            yield line[:-2]


def _shared(columns: Sequence[Sequence[Line]], natural: list[int], room: int) -> list[int] | None:
    """The widest columns give way first."""
    if sum(natural) <= room:
        return natural
    words = [max((cells(word) for cell in column for word in plain(cell).split()), default=0) for column in columns]
    widths = [min(one, max(_NARROWEST, min(word + 1, _LONGEST_WORD))) for one, word in zip(natural, words, strict=True)]
    if sum(widths) > room:
        return None
    for _ in range(room - sum(widths)):
        widths[min((one, at) for at, one in enumerate(widths) if one < natural[at])[1]] += 1
    return widths


def _as_list(rows: Sequence[Sequence[Line]], width: int) -> Iterator[Line]:
    header, *body = rows
    names = max(map(width_of, header)) + 2
    for number, row in enumerate(body or [[[] for _ in header]]):
        if number:
            yield [("─" * width, "muted")]
        for name, cell in zip(header, row, strict=True):
            if names <= width // 2:
                yield from wrap([*name, (" " * (names - width_of(name)), "text"), *cell], width, names)
            else:
                yield from wrap([*name, (": ", "muted"), *cell], width, min(2, width - 2))
