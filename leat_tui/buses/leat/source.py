"""A git repository that holds a bus, wherever it is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from leat_tui.buses.leat.objects import NewObject, Read
from leat_tui.buses.protocol import Progress

HEADS = "refs/heads/"


class Heads(NamedTuple):
    tips: dict[str, str]
    # The branch that HEAD names. It may not exist.
    default: str


class GitSource(ABC):
    algorithm = "sha1"

    @abstractmethod
    def opened(self) -> AbstractContextManager[None]:
        """Everything else is called inside this."""

    @abstractmethod
    def heads(self) -> Heads: ...

    @abstractmethod
    def fetch(self, branch: str, tip: str, progress: Progress) -> str:
        """Make the branch's newest commit readable, and return it. It may be newer than `tip`."""

    @abstractmethod
    def look_at(self, branch: str, tip: str) -> AbstractContextManager[tuple[Read, str]]:
        """A reader of another branch's newest commit, and that commit. What was fetched before stays readable."""

    @abstractmethod
    def read(self, sha: str) -> bytes: ...

    def read_lane(self, sha: str) -> bytes:
        """The same, for a blob that may be very large."""
        return self.read(sha)

    @abstractmethod
    def push(self, branch: str, parent: str | None, objects: Sequence[NewObject]) -> None:
        """Move the branch to the last object, only if it is still at `parent`."""

    @abstractmethod
    def check_push(self) -> None: ...

    @abstractmethod
    def history(self, branch: str, tip: str, progress: Progress) -> AbstractContextManager[tuple[Read, str]]:
        """A reader of every commit of the branch, and its tip."""

    def check_locks(self, branch: str) -> None:
        """Raise if a lock that was left behind blocks the branch, where that can be seen."""
        return

    def make_default(self, branch: str) -> None:
        """Have new clones check out this branch, where that is in our power."""
        return

    def close(self) -> None:
        return
