"""Making a new bus."""

import os
from pathlib import Path

from leat_tui.buses.directory.discovery import create_directory, is_bus_directory
from leat_tui.errors import LeatError, UsageError
from leat_tui.sync.locate import Setup, Target, check_branch
from leat_tui.sync.session import Session


def create_bus(setup: Setup, where: str, kind: str, names: tuple[str, ...] = (), branch: str = "") -> Target:
    """Nothing that is already there is overwritten."""
    from leat_tui.buses.github.discovery import names_github

    if names_github(where):
        from leat_tui.buses.github.bus import GitHubBus

        with Session(setup, target := setup.target(where, names)) as session:
            if isinstance(session.bus, GitHubBus):
                session.bus.check_writable(create=True)
        return target
    if "://" in where or kind == "github":
        raise UsageError("init takes a folder on this machine, or github:OWNER/REPO")
    path = Path(os.path.expanduser(where)).resolve()
    occupied = path.exists() and (not path.is_dir() or any(path.iterdir()))
    if occupied and not (kind == "agent-bus" and path.is_dir() and is_bus_directory(path)):
        raise LeatError(f"{path} already exists and is not empty, so it was left as it is")
    if kind == "agent-bus":
        create_directory(path)
    else:
        from leat_tui.buses.leat.local import init_bare

        check_branch(branch)
        path.mkdir(parents=True, exist_ok=True)
        init_bare(path, branch or "main")
    return setup.target(str(path), names)
