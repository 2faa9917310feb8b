"""Which records hold a piece of text."""

from collections.abc import Iterator, Sequence

from stringzilla import contains  # type: ignore[import-not-found]

from leat_tui.store.index import Index
from leat_tui.store.texts import SEPARATOR

# Blocks that are read at a time. Few, so that they are still in the processor's cache when they are searched.
_AT_ONCE = 16


def holding(index: Index, wanted: Sequence[Sequence[str]], after_n: int = 0) -> list[int]:
    """The n of each record that has, from every list in `wanted`, one of its folded texts. They rise."""
    # The longest term first: it is likely the rarest, and the rest are tried only where it matched.
    lists = sorted(([term.encode() for term in terms] for terms in wanted), key=lambda terms: -min(map(len, terms)))
    found: list[int] = []
    for first, block in _blocks(index, after_n):
        for term in lists[0]:
            if contains(block, term):
                found += _within(first, block.split(SEPARATOR), lists, after_n)
                break
    return found


def _blocks(index: Index, after_n: int) -> Iterator[tuple[int, bytes]]:
    start = index.value("SELECT max(first) FROM word_blocks WHERE first <= ?", after_n + 1) or 0
    sql = f"SELECT first, words FROM word_blocks WHERE first >= ? ORDER BY first LIMIT {_AT_ONCE}"
    while blocks := index.rows(sql, start):
        index.stop_if_cancelled()
        yield from blocks
        start = blocks[-1][0] + 1


def _within(first: int, texts: list[bytes], lists: list[list[bytes]], after_n: int) -> list[int]:
    numbers: Sequence[int] = range(max(first, after_n + 1), first + len(texts))
    for terms in lists:
        numbers = sorted({n for term in terms for n in numbers if texts[n - first].find(term) >= 0})
    return list(numbers)
