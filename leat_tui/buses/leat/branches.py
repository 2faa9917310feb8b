"""Which branch of a repository is the bus."""

from typing import NamedTuple

from leat_tui.buses.leat.objects import bus_files, could_become_bus, entries, is_bus, root_of
from leat_tui.buses.leat.source import GitSource, Heads
from leat_tui.buses.protocol import BusContext, Progress
from leat_tui.errors import NoAccess

_MOST_TRIED = 5


class Choice(NamedTuple):
    branch: str
    tip: str | None


def choose_branch(source: GitSource, context: BusContext, progress: Progress) -> Choice:
    """The branch named, else the one used before, else the first that has lanes. Its tip is fetched."""
    heads, address = source.heads(), context.address
    before: str | None = context.notes.get("branch")
    wanted = address.part or before
    if before and wanted == before and before in heads.tips:
        return Choice(before, source.fetch(before, heads.tips[before], progress))
    if not heads.tips and not before:
        return Choice(wanted or heads.default or "main", None)
    candidates = _candidates(heads, address.part, renamed=bool(before))
    for branch in candidates:
        tip = source.fetch(branch, heads.tips[branch], progress)
        if is_bus(bus_files(source.read, tip)):
            context.notes.set("branch", branch)
            return Choice(branch, tip)
    listing = f"it has {', '.join(sorted(heads.tips)[:10]) or 'no branches'}"
    if before and wanted == before:
        raise NoAccess(
            f"the branch {before} is gone from {address.label} ({listing}): it was deleted or renamed. "
            "Push it back, or name another with --branch"
        )
    if not candidates:
        raise NoAccess(f"{address.label} has no branch {wanted} ({listing})")
    tip = source.fetch(candidates[0], heads.tips[candidates[0]], progress)
    names = [name.decode("utf-8", "replace") for name in entries(source.read, root_of(source.read, tip))]
    if not could_become_bus(names):
        raise NoAccess(
            f"{address.label} is a git repository but not a leat bus: the branch {candidates[0]} holds "
            "other files and no lanes/ or channels/. If the bus is on another branch, use --branch"
        )
    return Choice(candidates[0], tip)


def _candidates(heads: Heads, named: str, renamed: bool) -> list[str]:
    if named:
        return [named] if named in heads.tips else []
    if renamed and len(heads.tips) > 1:
        # Any other branch with lanes could be an archive, and writing there would reach nobody.
        return [heads.default] if heads.default in heads.tips else []
    order = dict.fromkeys([heads.default, "main", "master", *sorted(heads.tips)])
    return [branch for branch in order if branch in heads.tips][:_MOST_TRIED]
