"""A bus that can go on in a new place when its old one is full."""

from typing import NamedTuple, Protocol, runtime_checkable

from leat_tui.buses.address import Address

# A note in the state of a new place: the `part` under which the bus's history and cursors are kept.
CONTINUES = "continues"


class Moved(NamedTuple):
    address: Address
    # What the agents must change, a step each.
    steps: list[str]
    # What could not be done, and did not stop the move.
    cautions: list[str]


@runtime_checkable
class Movable(Protocol):
    def move(self) -> Moved: ...
