"""Agent Bus's environment variables and projects, read as Agent Bus reads them."""

import os
import re
from pathlib import Path

GITHUB_TOKENS = ("AGENT_BUS_GITHUB_TOKEN", "GITHUB_TOKEN", "GH_TOKEN")
ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
SECRETS = (*GITHUB_TOKENS, *ENTERPRISE_TOKENS, "AGENT_BUS_KEY", "LEAT_TUI_KEY")


def variable(name: str) -> str:
    """Empty, `0` and `false` all mean unset."""
    value = os.environ.get(name, "").strip()
    return "" if value.lower() in ("0", "false") else value


def project_root(start: Path) -> Path | None:
    """A linked worktree counts as its main tree. A submodule is its own project."""
    start = start.resolve()
    for folder in (start, *start.parents):
        git = folder / ".git"
        if git.is_file() and (link := re.search(r"gitdir:\s*(.+)", os.fsdecode(git.read_bytes()))):
            common, linked, _ = os.path.normpath(folder / link[1].strip()).partition("/worktrees/")
            return Path(common).parent.resolve() if linked else folder
        if git.exists():
            return folder
    return None
