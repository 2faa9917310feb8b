"""The keys that this home trusts on one bus. Each is pinned when first seen, and only the user accepts a change."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from leat_tui.buses.protocol import BusFacts, Notes

NOTE = "trust"
# For each of a name's lanes, the highest mark that it had at some moment.
Marks = dict[str, int]


class Pin(NamedTuple):
    keys: list[str]
    # When the name began to sign, by its own word and by what was in its lanes when we first saw its key.
    since: float | None = None
    marks: Marks | None = None
    # Keys that were replaced. Each still vouches for the records up to these marks.
    retired: Mapping[str, Marks] = {}


class Trust:
    """As stored at one moment. Change it only under the index's lock."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        stored: dict[str, Any] = notes.get(NOTE, {})
        self.bus_id: str = stored.get("bus", "")
        self.pins = {name: Pin(**pin) for name, pin in stored.get("pins", {}).items()}

    def keys_of(self, name: str) -> list[str]:
        return self.pins[name].keys if name in self.pins else []

    def save(self) -> None:
        if self.bus_id or self.pins:
            self._notes.set(
                NOTE, {"bus": self.bus_id, "pins": {name: pin._asdict() for name, pin in self.pins.items()}}
            )

    def pin_new(self, facts: BusFacts) -> None:
        self.bus_id = self.bus_id or facts.bus_id
        for name in facts.keys.keys() - self.pins.keys():
            self.pins[name] = Pin(facts.keys[name], facts.signing_since.get(name))
        self.save()

    def accept(self, name: str, keys: list[str], marks: Marks) -> None:
        """From now on, exactly these keys speak for `name`."""
        old = self.pins.get(name) or Pin([], marks=marks)
        retired = dict.fromkeys(old.keys, marks) | dict(old.retired)
        self.pins[name] = old._replace(keys=keys, retired={key: at for key, at in retired.items() if key not in keys})
        self.save()

    def warnings(self, facts: BusFacts) -> list[str]:
        changed = sorted(name for name, pin in self.pins.items() if set(pin.keys) != set(facts.keys.get(name, ())))
        found = [
            f"the key of {name} has changed on the bus, and the change is not trusted: see `leat-tui key list`"
            for name in changed[:3]
        ]
        if self.bus_id and facts.bus_id != self.bus_id:
            found.append("the bus's id has changed, so signatures made with the new one don't count here")
        return found
