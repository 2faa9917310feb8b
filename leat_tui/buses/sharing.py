"""A bus on a server, whose pulls the processes of one home can share."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class Shareable(Protocol):
    @property
    def view(self) -> str | None:
        """What a pull's result depends on besides the server, or None if each process must pull for itself.

        Processes with the same view may use each other's pulls.
        """


def view_of(bus: object) -> str | None:
    return bus.view if isinstance(bus, Shareable) else None
