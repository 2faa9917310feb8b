"""Which records hold a piece of text."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from stringzilla import count, find  # type: ignore[import-not-found]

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
        numbers = _within(first, block, lists[0])
        for terms in lists[1:]:
            numbers = numbers and numbers & _within(first, block, terms)
        if numbers:
            found += sorted(numbers)
    return found[bisect_right(found, after_n) :]


def _blocks(index: Index, after_n: int) -> Iterator[tuple[int, bytes]]:
    start = index.value("SELECT max(first) FROM word_blocks WHERE first <= ?", after_n + 1) or 0
    sql = f"SELECT first, words FROM word_blocks WHERE first >= ? ORDER BY first LIMIT {_AT_ONCE}"
    while blocks := index.rows(sql, start):
        index.stop_if_cancelled()
        yield from blocks
        start = blocks[-1][0] + 1


def _within(first: int, block: bytes, terms: list[bytes]) -> set[int]:
    found = set()
    for term in terms:
        n, start, at = first, 0, find(block, term)
        while at >= 0:
            n += count(block, SEPARATOR, start, at) if at > start else 0
            found.add(n)
            start = block.find(SEPARATOR, at)
            at = find(block, term, start + 1) if start >= 0 else -1
    return found
