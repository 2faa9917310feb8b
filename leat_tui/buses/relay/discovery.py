"""Finding the relay the way mcp-dispatch does."""

import os
from pathlib import Path
from typing import Any

from leat_tui.buses.relay.wire import MESSAGE_FILE, is_id
from leat_tui.errors import LeatError
from leat_tui.settings.tomlfile import read_toml

_HOME = "~/.config/mcp-dispatch"


def is_relay(folder: Path) -> bool:
    return (folder / ".presence").is_dir() or any(MESSAGE_FILE.fullmatch(file.name) for file in folder.glob("*/*.json"))


def _settings() -> dict[str, Any]:
    """mcp-dispatch, too, falls back on its defaults when its config is broken."""
    try:
        found = read_toml(Path(os.path.expanduser(os.environ.get("MCP_DISPATCH_CONFIG", f"{_HOME}/config.toml"))))
    except LeatError:
        return {}
    return found | found["dispatch"] if isinstance(found.get("dispatch"), dict) else found


def configured_relay() -> Path:
    """Where an agent that was started from this shell would look."""
    named = os.environ.get("MCP_DISPATCH_DIR") or os.environ.get("DISPATCH_DIR") or _settings().get("dispatch_dir")
    is_usable = isinstance(named, str) and "\0" not in named
    return Path(os.path.realpath(os.path.expanduser(str(named) if is_usable else f"{_HOME}/messages")))


def fixed_roster(relay: Path) -> list[str]:
    """The only ids that agents may have or write to, if the config lists any."""
    listed = _settings().get("agents") if relay == configured_relay() else None
    return [name for name in listed if isinstance(name, str) and is_id(name)] if isinstance(listed, list) else []
