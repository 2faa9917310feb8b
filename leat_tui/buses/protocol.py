"""What every kind of bus offers. The rest of the program asks what a bus can do, never which kind it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from leat_tui.errors import UsageError
from leat_tui.model.draft import Draft, Outgoing
from leat_tui.model.record import Record

if TYPE_CHECKING:
    from leat_tui.buses.address import Address
    from leat_tui.settings.config import Config

Progress = Callable[[str], None]


def quiet(_: str) -> None:
    """Progress that nobody is shown."""


class Dialect(NamedTuple):
    """What is known of a kind of bus without reaching one. Cheap to import, for a quick first screen."""

    title: str
    # channels, state, priority, expiry, reply field, history, attachments, receipts, shared cursors,
    # fan-out (a message to several is a record for each), numbered (the server numbers all records),
    # presence, sealing.
    features: frozenset[str]
    owner: Callable[[str], str | None]
    parse: Callable[[str, str, dict[str, Any]], Record]
    # Raises if the draft can never be written, so that it is refused before it is queued.
    check: Callable[[Draft], None]

    def can(self, feature: str) -> bool:
        return feature in self.features

    def require(self, feature: str) -> None:
        if feature not in self.features:
            raise UsageError(f"{self.title} has no {feature}")


class LaneState(NamedTuple):
    """How far a lane has been read. Only the bus gives `version` and `check` a meaning."""

    version: str = ""
    size: int = 0
    check: int = 0


class LaneChange(NamedTuple):
    """`data` continues the lane after its last whole line, or replaces all of it."""

    path: str
    data: bytes
    replaces: bool
    state: LaneState = LaneState()


class Receipt(NamedTuple):
    """`reader` has received what `sender` sent them with a `seq` from `low` to `high`."""

    sender: str
    reader: str
    low: int
    high: int


class Request(NamedTuple):
    lanes: Mapping[str, LaneState]
    memo: Mapping[str, Any]
    progress: Progress
    # Raise `OverBudget` rather than return more bytes than this.
    budget: int | None = None
    # Refresh even the receipts that are costly to refresh.
    thorough: bool = False


@dataclass
class Pull:
    """What changed. `memo` is stored with it, and comes back in the next request.

    Besides the bus's own entries, it may hold these for the views: `topics` by channel, `presence` by
    name as [last seen, listening], `ignored` counts by reason, and a `warning`.
    """

    memo: dict[str, Any]
    changes: list[LaneChange] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # The changes are the whole bus, and what was indexed before no longer counts.
    afresh: bool = False


class OverBudget(Exception):
    """This pull is too large for a thread that shares its process with the screen."""


def collect_change(pull: Pull, change: LaneChange, budget: int | None) -> int | None:
    """Add a change to a pull, and return what is left of the budget."""
    pull.changes.append(change)
    if budget is not None and len(change.data) > budget:
        raise OverBudget
    return None if budget is None else budget - len(change.data)


class Journal(Protocol):
    """The outbox, as a bus sees it during a delivery."""

    def claim(self, posts: Sequence[Outgoing], claims: Sequence[dict[str, Any]]) -> None:
        """Note durably how to recognise each post. Raises `Contended` if one was withdrawn."""

    def release(self, posts: Sequence[Outgoing]) -> None:
        """This try certainly did not land: put back the claims that the posts came with."""

    def landed(self, post: Outgoing, record_id: str, seq: int | None) -> None: ...


class Notes(Protocol):
    """Durable facts about one bus, such as its branch."""

    def get(self, name: str, default: Any = None) -> Any: ...

    def set(self, name: str, value: Any) -> None: ...


class BusContext(NamedTuple):
    address: Address
    cache: Path
    notes: Notes
    config: Config
    # The bus will be polled for a long time, so connections are worth keeping.
    live: bool = False


class Bus(ABC):
    """One thread at a time uses a bus."""

    # Files in the watched folders whose changes can wait for the next poll.
    noise: tuple[str, ...] = ()

    @property
    @abstractmethod
    def poll_seconds(self) -> float: ...

    @abstractmethod
    def pull(self, request: Request) -> Pull: ...

    @abstractmethod
    def deliver(self, posts: Sequence[Outgoing], journal: Journal) -> None:
        """Make one try at landing the first post, and as many more as suits, in order and once each."""

    @abstractmethod
    def check_writable(self) -> str:
        """Find out whether we may write, without writing. Returns a description of the bus."""

    def watched(self) -> dict[Path, bool]:
        """Folders that change when the bus does, and whether to watch beneath each."""
        return {}

    def acknowledge(self, reader: str, sender: str, seqs: Sequence[int]) -> None:
        """Tell `sender` that `reader` has these records."""
        return

    def announce(self, name: str) -> None:
        """Show the others that `name` is here."""
        return

    def close(self) -> None:
        return
