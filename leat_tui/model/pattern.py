"""The patterns of `regex:`. RE2 takes time in proportion to the text, and lets other threads run meanwhile."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from leat_tui.errors import UsageError

# In RE2's instructions. `\pL` alone is about 1,200.
_LARGEST_PROGRAM = 5000
# This also keeps compiling short, which holds up other threads.
_MEMORY = 1 << 20
_PIECE = 16_384
_PAUSE_SECONDS = 0.1
# The processor time that a pattern may use. Ordinary ones need a small part of it.
_SECONDS_TO_START, _SECONDS_PER_TEXT, _SECONDS_PER_BYTE = 1.0, 20e-6, 0.1e-6


@lru_cache(maxsize=16)
def compiled(pattern: str) -> Any:
    """To search UTF-8 with. Refuses a pattern that is wrong or too large."""
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.case_sensitive, options.never_capture, options.log_errors = False, True, False
    options.max_mem = _MEMORY
    try:
        program = re2.compile(b"(?m)" + pattern.encode(), options)
    except re2.error as error:
        reason = error.args[0].decode("utf-8", "replace").partition(": ")[0]
        raise UsageError(f"{pattern[:100]!r} is not a pattern that can be used: {reason}") from None
    if program.programsize > _LARGEST_PROGRAM:
        raise _too_costly(pattern)
    return program


def _too_costly(pattern: str) -> UsageError:
    return UsageError(f"the pattern {pattern[:100]!r} is too costly: use smaller counts in {{…}}, or fewer of them")


class Scan:
    """One pattern, tried on many texts. `pause` is called now and then, and may raise to end the scan."""

    def __init__(self, pattern: str, pause: Callable[[], None]) -> None:
        self._pattern, self._search, self._pause = pattern, compiled(pattern).search, pause
        self._allowed, self._spent, self._paused_at = _SECONDS_TO_START, 0.0, time.monotonic()

    def finds(self, text: bytes) -> bool:
        # One call can't be stopped, so a long text is tried in pieces first, which shows whether it is affordable.
        pieces = range(0, len(text), _PIECE) if len(text) > _PIECE else ()
        return any(self._within(text, at, at + _PIECE) for at in pieces) or self._within(text, 0, len(text))

    def _within(self, text: bytes, start: int, end: int) -> bool:
        began = time.thread_time()
        found = self._search(text, start, end) is not None
        self._spent += time.thread_time() - began
        self._allowed += _SECONDS_PER_TEXT + _SECONDS_PER_BYTE * (end - start)
        if self._spent > self._allowed:
            raise _too_costly(self._pattern)
        if time.monotonic() - self._paused_at > _PAUSE_SECONDS:
            self._pause()
            self._paused_at = time.monotonic()
        return found
