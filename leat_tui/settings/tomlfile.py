"""Reading TOML, with errors that name the file."""

import tomllib
from pathlib import Path
from typing import Any

from leat_tui.errors import LeatError, cause

MAX_BYTES = 1024 * 1024


class BrokenToml(LeatError):
    """The file was read, and is not TOML."""


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    """A file that the user writes, without its `version` entry, which may be left out."""
    found = read_toml(path)
    if (stated := found.pop("version", version)) != version:
        raise LeatError(f"{path} has version {stated!r}, and this leat-tui reads only `version = {version}`")
    return found


def read_toml(path: Path) -> dict[str, Any]:
    """A missing file is an empty one."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise BrokenToml(f"{path} is over the limit of 1 MiB")
        return tomllib.loads(data.decode("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise LeatError(f"can't read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BrokenToml(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise BrokenToml(f"{path} is not valid TOML: {cause(error)}") from None
