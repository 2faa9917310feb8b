"""Styled text of any length, wrapped only where it is being read."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice

from leat_tui.render.lines import Line, breaks, part
from leat_tui.ui.content.failures import unshowable
from leat_tui.ui.content.scrolling import Scrolling

# The text is wrapped in blocks of about this many characters. Each starts at a line's start where one is near.
_BLOCK = 4096


class Reader(Scrolling):
    """Scrolls like `Rows`. The paragraphs must already be safe, and may have newlines in them."""

    def __init__(self, paragraphs: Sequence[Line]) -> None:
        self._pieces = [piece for paragraph in paragraphs for piece in (*paragraph, ("\n", "text"))] or [("\n", "text")]
        self._piece_starts = [0, *accumulate(len(text) for text, _ in self._pieces)]
        self.text = "".join(text for text, _ in self._pieces)
        self.width, self.height = 80, 20
        # The first character on screen, which keeps the place when the width changes.
        self.top = 0
        self._wrapped = lru_cache(16)(self._wrap_block)

    def _block_start(self, block: int) -> int:
        at = block * _BLOCK
        if not 0 < at < len(self.text):
            return min(at, len(self.text))
        return self.text.find("\n", at, at + _BLOCK - 1) + 1 or self.text.find(" ", at, at + _BLOCK - 1) + 1 or at

    def _wrap_block(self, block: int, width: int) -> list[tuple[int, int]]:
        start, stop = self._block_start(block), self._block_start(block + 1)
        text = self.text[start:stop]
        try:
            ranges = list(breaks(text.removesuffix("\n"), width, width)) if text else []
        except Exception:
            unshowable("part of a text")
            ranges = [(at, min(at + width // 2, len(text))) for at in range(0, len(text), width // 2)]
        return [(start + first, start + last) for first, last in ranges]

    def _rows_from(self, at: int, direction: int) -> Iterator[tuple[int, int]]:
        """Where each wrapped row starts and ends, beginning with the row that holds character `at`."""
        block = at // _BLOCK - (self._block_start(at // _BLOCK) > at)
        rows = self._wrapped(block, self.width - 1)
        row = max(0, bisect_right(rows, at, key=lambda one: one[0]) - 1)
        yield from rows[row::direction]
        for other in range(block + direction, len(self.text) // _BLOCK + 1 if direction > 0 else -1, direction):
            yield from self._wrapped(other, self.width - 1)[::direction]

    def _moved(self, at: int, rows: int) -> int:
        return list(islice(self._rows_from(at, 1 if rows > 0 else -1), abs(rows) + 1))[-1][0]

    @property
    def _last_top(self) -> int:
        return self._moved(len(self.text) - 1, 1 - self.height)

    def rows_needed(self, most: int) -> int:
        return len(list(islice(self._rows_from(0, 1), most)))

    def scroll(self, lines: int) -> None:
        self.top = min(self._moved(self.top, lines), self._last_top)

    def to_top(self) -> None:
        self.top = 0

    def to_bottom(self) -> None:
        self.top = self._last_top

    @property
    def position(self) -> float | None:
        """From 0 to 1, or None when everything fits."""
        return self.top / last if (last := self._last_top) else None

    def lines(self) -> list[Line]:
        self.scroll(0)
        return [[(" ", "text"), *self._styled(*row)] for row in islice(self._rows_from(self.top, 1), self.height)]

    def _styled(self, start: int, end: int) -> Line:
        first, last = bisect_right(self._piece_starts, start) - 1, bisect_right(self._piece_starts, end)
        offset = self._piece_starts[first]
        return part(self._pieces[first:last], start - offset, end - offset)
