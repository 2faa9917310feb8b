"""Our copy of a remote bus: the objects of one commit, a plain file each.

Not a git repository: stored packs each hold descriptors open, and only pile up as lanes grow.
"""

import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from leat_tui.buses.leat.objects import TYPE_NAMES, entries, new_object, root_of
from leat_tui.errors import Unreachable
from leat_tui.system.files import private_folder, write_atomically

_SUBMODULE = 0o160000


class MirrorDamaged(Unreachable):
    """The mirror has been emptied, and the next fetch fills it."""


class Mirror:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def tip(self) -> str | None:
        try:
            return (self.folder / "tip").read_text("ascii", "replace") or None
        except FileNotFoundError:
            return None

    def load(self, sha: str) -> tuple[int, bytes]:
        try:
            with open(self.folder / sha, "rb", buffering=0) as file:
                kind, data = int.from_bytes(file.read(1)), file.readall()
            if kind in TYPE_NAMES and new_object(kind, data, "sha1").sha == sha:
                return kind, data
        except (FileNotFoundError, ValueError):
            pass
        raise self.discard()

    def read(self, sha: str) -> bytes:
        return self.load(sha)[1]

    def discard(self) -> MirrorDamaged:
        shutil.rmtree(self.folder, ignore_errors=True)
        return MirrorDamaged("the cached mirror was damaged, and is being fetched again")

    def add(self, sha: str, kind: int, chunks: Iterable[bytes]) -> None:
        """No fsync: what is read is checked against its name."""
        data = b"".join([bytes([kind]), *chunks])
        write_atomically(private_folder(self.folder) / sha, data, durable=False)

    def advance(self, tip: str) -> None:
        """Make `tip` the commit that we hold, and drop whatever it doesn't need."""
        keep, trees = {"tip", tip}, [root_of(self.read, tip)]
        while trees:
            keep.add(tree := trees.pop())
            for mode, sha in entries(self.read, tree).values():
                if stat.S_ISDIR(mode) and sha not in keep:
                    trees.append(sha)
                if mode != _SUBMODULE:
                    keep.add(sha)
        write_atomically(self.folder / "tip", tip.encode(), durable=False)
        for name in set(os.listdir(self.folder)) - keep:
            (self.folder / name).unlink()
