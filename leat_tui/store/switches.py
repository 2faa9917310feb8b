"""Settings that several machines change, such as mutes. Each counts its changes, so that merging needs no clock."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from leat_tui.store.state import State


class Switch(NamedTuple):
    version: int = 0
    # Empty for off.
    value: str = ""


class Switches:
    def __init__(self, state: State, kind: str) -> None:
        self._state, self._kind = state, kind

    def all(self) -> dict[str, Switch]:
        """The latest to change comes last."""
        found = self._state.rows("SELECT key, version, value FROM switches WHERE kind = ? ORDER BY rowid", self._kind)
        return {key: Switch(*rest) for key, *rest in found}

    def notice(self, values: Mapping[str, str]) -> None:
        """Count a change for each of these that is not as it last was."""
        known = self.all()
        before = {key: known.get(key, Switch()) for key in values}
        self.put({key: Switch(one.version + 1, values[key]) for key, one in before.items() if one.value != values[key]})

    def newer(self, offered: Iterable[tuple[str, Switch]]) -> dict[str, Switch]:
        known, found = self.all(), {}
        for key, one in offered:
            if one > known.get(key, Switch()):
                known[key] = found[key] = one
        return found

    def put(self, switches: Mapping[str, Switch]) -> None:
        if switches:
            with self._state.transaction() as db:
                rows = [(self._kind, key, *one) for key, one in switches.items()]
                db.executemany("INSERT OR REPLACE INTO switches VALUES (?, ?, ?, ?)", rows)
