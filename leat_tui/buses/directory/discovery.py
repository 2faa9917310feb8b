"""Finding an Agent Bus directory the way the original does."""

import hashlib
import os
import re
from pathlib import Path

from leat_tui.buses.environment import project_root, variable
from leat_tui.errors import UsageError
from leat_tui.settings.config import Config

_OWN_FILE = re.compile(r"from-.+\.jsonl|attachments|cursor\..+\.from-.+|seen\..+|bell\..+\.pid")


def is_bus_directory(path: Path) -> bool:
    return any(_OWN_FILE.fullmatch(name) for name in os.listdir(path))


def create_directory(path: Path) -> Path:
    (path / "attachments").mkdir(parents=True, exist_ok=True)
    return path


def bus_root(config: Config) -> Path | None:
    root = os.environ.get("AGENT_BUS_ROOT") or config.agent_bus_root
    return Path(os.path.expanduser(root)) if root else None


def _clean(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")


def project_slug(project: Path) -> str:
    digest = hashlib.sha1(os.fsencode(str(project).rstrip("/"))).hexdigest()
    return f"{_clean(project.name) or 'repo'}-{digest[:6]}"


def find_directory(config: Config, use_global: bool) -> tuple[Path, str] | None:
    """The directory, and why it was chosen. One that was asked for is made, as the original makes it."""
    if named := os.environ.get("AGENT_BUS_DIR"):
        return create_directory(Path(named)), "AGENT_BUS_DIR"
    root, project = bus_root(config), variable("AGENT_BUS_PROJECT")
    use_global = use_global or bool(variable("AGENT_BUS_GLOBAL"))
    if root is None:
        if use_global or project:
            raise UsageError(
                f"{'--global' if use_global else 'AGENT_BUS_PROJECT'} needs to know Agent Bus's bus/ folder: "
                "set AGENT_BUS_ROOT, or agent_bus_root in config.toml"
            )
        return None
    if use_global:
        return create_directory(root / "global"), "global"
    if project:
        return create_directory(root / "projects" / (_clean(project) or "project")), "AGENT_BUS_PROJECT"
    if tree := project_root(Path.cwd()):
        found, why = root / "projects" / project_slug(tree), "this project's"
    else:
        found, why = root / "global", "global, since this is not a git project"
    return (found, why) if found.is_dir() else None


def directories_under_root(config: Config) -> list[Path]:
    root = bus_root(config)
    return [path for path in [root / "global", *sorted(root.glob("projects/*"))] if path.is_dir()] if root else []
