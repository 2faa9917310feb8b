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
    def read(self, sha: str) -> bytes: ...

    @abstractmethod
    def push(self, branch: str, parent: str | None, objects: Sequence[NewObject]) -> None:
        """Move the branch to the last object, only if it is still at `parent`."""

    @abstractmethod
    def check_push(self) -> None: ...

    @abstractmethod
    def history(self, branch: str, tip: str, progress: Progress) -> AbstractContextManager[tuple[Read, str]]:
        """A reader of every commit of the branch, and its tip."""

    def close(self) -> None:
        return
