"""Files that ride beside a message. A pointer to one is untrusted."""

import itertools
import os
import re
import shutil
import stat
from pathlib import Path
from typing import BinaryIO

from leat_tui.errors import LeatError, cause
from leat_tui.system.files import open_untrusted

MAX_ATTACH_BYTES = 100 * 1024 * 1024
MAX_PREVIEW_BYTES = 1024 * 1024


def pointer_in(text: str) -> str:
    """The path that a message's text ends with, if any."""
    _, found, path = text.rpartition(" — attachment: ")
    if not found:
        path = text.removeprefix("attachment: ") if text.startswith("attachment: ") else ""
    return "" if "\n" in path.strip() else path.strip()


def with_pointer(text: str, path: Path) -> str:
    return f"{text} — attachment: {path}" if text else f"attachment: {path}"


def attach(bus: Path, source: Path) -> Path:
    """Copy a file into the bus, under a name that nobody has taken."""
    folder = bus / "attachments"
    try:
        status = source.stat()
        if not stat.S_ISREG(status.st_mode):
            raise LeatError(f"can't attach {source}: it is not a file")
        if status.st_size > MAX_ATTACH_BYTES:
            raise LeatError(f"can't attach {source}: it is over the limit of {MAX_ATTACH_BYTES >> 20} MiB")
        folder.mkdir(exist_ok=True)
        name = re.sub(r"[\x00-\x1f\ud800-\udfff]", "_", source.name)
        stem, dot, extension = name.rpartition(".") if "." in name else (name, "", "")
        names = itertools.chain([name], (f"{stem}-{n}{dot}{extension}" for n in itertools.count(2)))
        with source.open("rb") as original:
            while not _copy_if_free(original, target := folder / next(names)):
                pass
        return target
    except OSError as error:
        raise LeatError(f"can't attach {source}: {cause(error)}") from None


def _copy_if_free(original: BinaryIO, target: Path) -> bool:
    try:
        with target.open("xb") as copy:
            shutil.copyfileobj(original, copy)
    except FileExistsError:
        return False
    except OSError:
        target.unlink(missing_ok=True)
        raise
    return True


def read_attachment(bus: Path, pointer: str) -> tuple[Path, str]:
    """The text of what `pointer` names, only if it really is a file inside this bus's attachments/."""
    folder = bus.resolve() / "attachments"
    try:
        path = (bus / pointer).resolve()
        if not path.is_relative_to(folder):
            raise LeatError(f"not opened: {pointer} is outside {folder}")
        with open_untrusted(path) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise LeatError(f"not opened: {pointer} is not a plain file")
            if status.st_size > MAX_PREVIEW_BYTES:
                raise LeatError(f"not opened: {pointer} is over the preview limit of 1 MiB")
            data = file.read(MAX_PREVIEW_BYTES)
    except (OSError, ValueError, RuntimeError) as error:
        raise LeatError(f"can't open the attachment: {cause(error)}") from None
    if b"\0" in data:
        raise LeatError(f"{path.name} is not text ({len(data)} bytes), so it has no preview")
    return path, data.decode("utf-8-sig", "replace")
