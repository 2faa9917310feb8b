"""Ctrl+Z, for a program whose terminal doesn't turn that key into a signal."""

import os
import signal


def stop_until_resumed() -> None:
    """Stop this job, as the terminal would. Returns after the shell's `fg`, or at once if no shell could resume it."""
    handlers = {number: signal.signal(number, signal.SIG_DFL) for number in (signal.SIGTSTP, signal.SIGCONT)}
    try:
        os.killpg(os.getpgrp(), signal.SIGTSTP)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
