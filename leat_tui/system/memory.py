"""Keeping a program that runs for days as small as what it holds."""

import ctypes
import gc
import threading
import time
from functools import cache

_M_ARENA_MAX = -8
_TRIM_SECONDS = 20


@cache
def stay_small() -> None:
    """Call before starting threads."""
    # A command's lazy collector would leave cycles lying for hours.
    gc.set_threshold(5000, 4, 4)
    # glibc gives each thread a heap of its own, and keeps what is freed there. Each then grows to the most that it has
    # ever held. So all threads share one, which costs Python nothing, and its free pages go back to the system.
    library = ctypes.CDLL(None)
    if not hasattr(library, "malloc_trim"):
        return

    def keep_trimming() -> None:
        while True:
            time.sleep(_TRIM_SECONDS)
            library.malloc_trim(0)

    library.mallopt(_M_ARENA_MAX, 1)
    threading.Thread(target=keep_trimming, name="trim", daemon=True).start()
