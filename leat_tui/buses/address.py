"""Which bus is meant, in a form that is the same however it was typed."""

import hashlib
import re
from typing import NamedTuple

from leat_tui.buses.directory.wire import DIRECTORY
from leat_tui.buses.github.wire import GITHUB
from leat_tui.buses.leat.wire import LEAT
from leat_tui.buses.protocol import Bus, BusContext, Dialect

DIALECTS = {"leat": LEAT, "leat-tree": LEAT, "agent-bus": DIRECTORY, "github": GITHUB}


def without_login(text: str) -> str:
    """Take passwords and tokens out of the URLs in `text`."""
    return re.sub(r"(?<=://)[^/\s@:]*:[^/\s]*@", "", re.sub(r"(https?://)[^/\s]*@", r"\1", text))


class Address(NamedTuple):
    kind: str
    # A real path, a URL (which may hold a login), or OWNER/REPO.
    location: str
    # The branch or the issue, when one was named.
    part: str = ""
    # Whether `part` is the one that would be used anyway, and so shares its cursors.
    usual: bool = True
    # The agent's clone that led here. Its git settings apply.
    clone: str = ""
    # The API server of a GitHub bus.
    server: str = ""

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.kind]

    @property
    def label(self) -> str:
        """Safe to show and to store, and names this bus again."""
        if self.kind == "github":
            return f"github:{self.location}" + (f"#{self.part}" if self.part else "")
        return without_login(self.location)

    @property
    def short(self) -> str:
        return re.split(r"[/:]", self.label.rstrip("/").removesuffix("/.git"))[-1].removesuffix(".git")

    @property
    def key(self) -> str:
        """Names the folders of this bus's state and cache, so it must never change."""
        place = without_login(self.location).rstrip("/")
        if self.kind == "github":
            place = f"{self.server}/{place.lower()}"
        elif not place.startswith("/"):
            place = place.removesuffix(".git")
        identity = place if self.usual else f"{place}\n{self.part}"
        return hashlib.sha256(identity.encode("utf-8", "surrogateescape")).hexdigest()[:20]


def connect_bus(context: BusContext) -> Bus:
    """Imports are late because dulwich and urllib3 would hold up the first screen."""
    match context.address.kind:
        case "leat":
            from leat_tui.buses.leat.bus import LeatBus

            return LeatBus(context)
        case "leat-tree":
            from leat_tui.buses.leat.worktree import WorktreeBus

            return WorktreeBus(context)
        case "agent-bus":
            from leat_tui.buses.directory.bus import DirectoryBus

            return DirectoryBus(context)
        case _:
            from leat_tui.buses.github.bus import GitHubBus

            return GitHubBus(context)
