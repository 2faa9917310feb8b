"""Which class trims which kind of bus. They are apart from `Kind`, so that only `compact` imports them."""

from collections.abc import Callable

from leat_tui.buses.leat.compaction import PushTrimmer, WorktreeTrimmer
from leat_tui.buses.leat.kind import LeatKind, WorktreeKind
from leat_tui.buses.protocol import BusContext
from leat_tui.buses.trimming import Trimmer

TRIMMERS: dict[str, Callable[[BusContext], Trimmer]] = {LeatKind.name: PushTrimmer, WorktreeKind.name: WorktreeTrimmer}
