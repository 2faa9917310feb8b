"""Every kind of bus. A new kind is a package with a `Kind` in it, and a line here."""

from leat_tui.buses.directory.kind import DirectoryKind
from leat_tui.buses.github.kind import GitHubKind
from leat_tui.buses.kind import Kind
from leat_tui.buses.leat.kind import LeatKind, WorktreeKind
from leat_tui.buses.relay.kind import RelayKind

# In the order in which they are asked whether a name or a folder is theirs.
_ALL = [
    GitHubKind(),
    LeatKind(),
    WorktreeKind(),
    DirectoryKind(),
    RelayKind(),
]
KINDS: dict[str, Kind] = {kind.name: kind for kind in _ALL}
