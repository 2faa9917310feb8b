"""Who is on the relay, and the tasks that they have posted."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from leat_tui.buses.protocol import BusFacts, Presence, Task
from leat_tui.buses.relay.discovery import fixed_roster
from leat_tui.buses.relay.files import objects_by_id
from leat_tui.buses.relay.wire import is_id
from leat_tui.model import clock
from leat_tui.model.draft import Draft
from leat_tui.model.jsontext import integer, string
from leat_tui.model.names import EVERYONE, relay_nick, relay_recipients
from leat_tui.system.held_locks import HeldLocks

# In the files by which we show the agents that a person is here.
OUR_MARK = {"client": "leat-tui"}

_TASK_TIMES = {"open": "created_at", "claimed": "claimed_at", "done": "done_at"}
_MOST_TASKS, _MOST_CHANNELS, _LONGEST_TITLE, _LONGEST_DETAIL = 500, 200, 200, 1000


def _is_ours(fields: dict[str, Any]) -> bool:
    """An agent that takes the name later keeps our mark, and adds its session."""
    return fields.get("client") == OUR_MARK["client"] and "last_session_id" not in fields


def _time(fields: dict[str, Any], name: str) -> float:
    return clock.parse_stamp(string(fields.get(name))) or 0


class Roster:
    """The relay at one moment."""

    def __init__(self, relay: Path) -> None:
        self._fixed = fixed_roster(relay)
        self._nicks = dict(objects_by_id(relay / ".agents"))
        self._remote = dict(objects_by_id(relay / ".remote"))
        self._sessions = dict(objects_by_id(relay / ".presence"))
        self.running: dict[str, dict[str, Any]] = {}
        locks = HeldLocks()
        for name, fields in self._sessions.items():
            with suppress(OSError):
                if locks.has((relay / ".presence" / f"{name}.json").lstat(), integer(fields.get("pid")) or 0):
                    self.running[name] = fields

    def is_agent(self, name: str) -> bool:
        """Whether an agent has, or has had, this name as its id or its nick."""
        files = [fields for one, fields in self._sessions.items() if name in (one, relay_nick(one))]
        files += [self._nicks[nick] for nick in (name, relay_nick(name)) if nick in self._nicks]
        return not all(map(_is_ours, files))

    def can_be_answered(self, name: str) -> bool:
        return name in self._fixed if self._fixed else is_id(name) and relay_nick(name) == name != EVERYONE

    def is_reserved(self, name: str) -> bool:
        """Whether the next agent to start may be given this name."""
        return name in self._fixed

    def audiences(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, fields in self.running.items():
            channels = fields.get("channels")
            for chan in set(map(string, channels[:_MOST_CHANNELS])) if isinstance(channels, list) else ():
                if is_id(chan):
                    found.setdefault(chan, []).append(name)
        return found | {EVERYONE: self._fixed or list(self.running)}

    def inboxes_for(self, draft: Draft) -> list[str]:
        if draft.chan:
            return [name for name in self.audiences().get(draft.chan, []) if name != draft.sender]
        # A fixed id such as `builder-2` is the same at the next start, and nothing would read `builder`.
        return relay_recipients(draft.to, self.running, {*self._fixed, *self._nicks, *self._remote})

    def facts(self) -> BusFacts:
        presence = {name: Presence() for name in self._fixed}
        presence |= {name: Presence(_time(fields, "last_seen")) for name, fields in self._remote.items()}
        running_nicks = set(map(relay_nick, self.running))
        for nick, fields in self._nicks.items():
            if nick not in running_nicks and not _is_ours(fields):
                last = string(fields.get("last_session_id"))
                presence[last if is_id(last) and relay_nick(last) == nick else nick] = Presence(
                    _time(fields, "last_seen")
                )
        for name, fields in self.running.items():
            if not _is_ours(fields):
                presence[name] = Presence(_time(fields, "started"), listening=True)
        return BusFacts(presence=presence, audiences=self.audiences(), remote=list(self._remote))


def read_tasks(relay: Path) -> list[Task]:
    """Unfinished ones first, and then the newest."""
    tasks = []
    for task_id, fields in objects_by_id(relay / ".tasks"):
        if task_id.startswith("task-") and (state := string(fields.get("state"))) in _TASK_TIMES:
            title, by, holder, target = (
                string(fields.get(name))[:_LONGEST_TITLE] for name in ("title", "created_by", "claimed_by", "target")
            )
            detail = string(fields.get("detail"))[:_LONGEST_DETAIL]
            tasks.append(Task(task_id, title, state, by, holder, target, detail, _time(fields, _TASK_TIMES[state])))
    return sorted(tasks, key=lambda task: (task.state == "done", -task.since))[:_MOST_TASKS]
