"""A private, rotating log of what went wrong.

It never holds a message's text or a secret. An exception's own words can quote either, so only its type and its
traceback are kept, and callers pass words of our own.
"""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from leat_tui.system.files import private_folder
from leat_tui.system.locks import locked

MAX_BYTES, OLDER_FILES = 500_000, 2
# In the environment, so that child processes say more too.
DEBUG_VARIABLE = "LEAT_TUI_DEBUG"
_path: Path | None = None


def path_in(state: Path) -> Path:
    return state / "log" / "leat-tui.log"


def keep_in(state: Path) -> None:
    global _path
    _path = path_in(state)


def catch_uncaught() -> None:
    """For a program of ours, and not for one that only uses our API."""
    sys.excepthook = lambda _, error, __: print("leat-tui:", failure("the main thread", error), file=sys.stderr)
    threading.excepthook = lambda about: about.exc_value and failure("a thread", about.exc_value)


def failure(doing: str, error: BaseException) -> str:
    """Log a bug's traceback. Returns a line for the user."""
    import traceback

    lines, seen = [f"failed: {doing}"], set()
    link: BaseException | None = error
    while link and id(link) not in seen:
        seen.add(id(link))
        kind = f"{type(link).__module__}.{type(link).__qualname__}".removeprefix("builtins.")
        lines.append("Traceback (most recent call last):\n" + "".join(traceback.format_tb(link.__traceback__)) + kind)
        link = link.__cause__ or link.__context__
    write("\n".join(lines))
    return f"unexpected {type(error).__name__}. That is a bug in leat-tui, and its traceback is in {_path}"


def debug(words: str) -> None:
    if os.environ.get(DEBUG_VARIABLE):
        write(words)


def write(words: str) -> None:
    """The file is opened for each entry, under a lock, so that any number of processes can share and rotate it."""
    import logging.handlers

    class PrivateFile(logging.handlers.RotatingFileHandler):
        def _open(self) -> TextIO:  # type: ignore[override]
            Path(self.baseFilename).touch(0o600)
            return super()._open()

        def handleError(self, record: logging.LogRecord) -> None:
            return  # A full disk must not put a traceback on the user's screen.

    if _path:
        with suppress(Exception), locked(private_folder(_path.parent) / "lock", 1, "logging"):
            handler = PrivateFile(_path, maxBytes=MAX_BYTES, backupCount=OLDER_FILES, encoding="utf-8", delay=True)
            handler.setFormatter(logging.Formatter("%(asctime)s [%(process)d %(threadName)s] %(message)s"))
            handler.handle(logging.makeLogRecord({"msg": words}))
            handler.close()
