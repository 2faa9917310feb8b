"""The coding agents that have joined from this home, and the small files that each one's hooks share with `watch`.

A hook reads these on every tool call, so this module imports nothing slow, not even `typing`.
"""

import json
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

VERSION = 1
WORKING, IDLE, HELD, GONE = "working", "idle", "held", "gone"
PERMISSION, ANSWER = "waiting for permission", "waiting for an answer"
STATES = (WORKING, IDLE, PERMISSION, ANSWER, HELD, GONE)
# What each program sets in the environment of the commands that its agent runs, and where its session's id is.
MARKERS = {
    "claude": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
    "codex": ("CODEX_THREAD_ID", "CODEX_SESSION_ID"),
    "gemini": ("GEMINI_CLI", "GEMINI_SESSION_ID"),
}


def agents_folder(state: "str | os.PathLike[str]") -> str:
    return os.path.join(state, "agents")


def watcher_lock(state: "str | os.PathLike[str]") -> str:
    return os.path.join(agents_folder(state), "watch.lock")


class Joined:
    """One agent. `folder` holds its files, and `project` is where it works."""

    def __init__(self, folder: str, stored: "dict[str, Any]") -> None:
        self.folder, self.stored = folder, stored
        self.name: str = stored["name"]
        self.program: str = stored["program"]
        self.project: str = stored["project"]
        self.bus_key: str = stored["bus key"]
        # The one name whose hold counts.
        self.operator: str = stored["operator"]

    def answers_to(self, variable: str) -> bool:
        """Whether `LEAT_TUI_AS` may mean this agent. One that names the user was only inherited from their shell."""
        return variable in ("", self.name) or self.operator in map(str.strip, variable.split(","))

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def read(self, name: str) -> "dict[str, Any]":
        return _read(self.path(name + ".json"))

    def write(self, name: str, value: "dict[str, Any]") -> None:
        if value != self.read(name):
            scratch = self.path(f"{name}.{os.urandom(4).hex()}.tmp")
            with open(scratch, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                json.dump(value, file)
            os.replace(scratch, self.path(name + ".json"))

    @property
    def is_held(self) -> bool:
        return bool(self.read("hold").get("held"))

    def end_requests(self, asker: str | None) -> None:
        """The permission prompts of the main agent (""), a subagent, or all (None) were settled elsewhere."""
        for name in os.listdir(self.folder) if self.stored.get("approvals") else ():
            if (
                name.startswith("request-")
                and name.endswith(".json")
                and asker in (None, self.read(name[:-5]).get("asker"))
            ):
                try:  # noqa: SIM105 - importing contextlib would slow every hook
                    os.rename(self.path(name), self.path("ended-" + name))
                except FileNotFoundError:
                    pass

    def set_status(self, state: str, **details: object) -> None:
        """`details` are about its session, and stay until they are given again."""
        old = self.read("status")
        since = old.get("since") if old.get("state") == state else time.time()
        self.write("status", {**old, **details, "state": state, "since": since})


def _read(path: str) -> "dict[str, Any]":
    try:
        with open(path, "rb") as file:
            found = json.load(file)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def joined_agents(state: "str | os.PathLike[str]") -> list[Joined]:
    """In the order in which they joined."""
    root = agents_folder(state)
    folders = [os.path.join(root, name) for name in os.listdir(root)] if os.path.isdir(root) else []
    found = [(folder, _read(os.path.join(folder, "agent.json"))) for folder in folders]
    agents = [Joined(folder, stored) for folder, stored in found if stored.get("version") == VERSION]
    return sorted(agents, key=lambda agent: agent.stored["joined"])


def agents_at(agents: list[Joined], place: str) -> list[Joined]:
    """Those of the nearest joined folder at or above `place`. Another repository or worktree inside it is apart."""
    place = os.path.realpath(place)
    while not (here := [agent for agent in agents if agent.project == place]):
        if os.path.lexists(os.path.join(place, ".git")) or os.path.dirname(place) == place:
            break
        place = os.path.dirname(place)
    return here


def agent_of_session(agents: list[Joined], program: str, session: str, place: str, name: str) -> Joined | None:
    """`name` chooses among several in one folder. A session stays its agent's wherever it goes."""
    mine = [agent for agent in agents if agent.program == program and agent.answers_to(name)]
    known = (agent for agent in mine if session and agent.read("status").get("session") == session)
    return next(known, None) or next((agent for agent in agents_at(agents, place) if agent in mine), None)


def agent_running_us(agents: list[Joined], environment: "Mapping[str, str]", program: str = "") -> Joined | None:
    """The joined agent whose command this is. None for a person, even in an agent's folder."""
    name = environment.get("LEAT_TUI_AS", "")
    programs = [program] if program else [one for one, (marker, _) in MARKERS.items() if environment.get(marker)]
    if not agents or not (name or programs):
        return None
    place = os.getcwd()
    for one in programs:
        session = environment.get(MARKERS[one][1]) or environment.get(MARKERS[one][0], "")
        if agent := agent_of_session(agents, one, session, place, name):
            return agent
    if name and not (programs and any(agent.answers_to(name) and agent.name != name for agent in agents)):
        named = [agent for agent in agents if agent.name == name]
        return next(iter(agents_at(named, place) or (named if len(named) == 1 else [])), None)
    return next(iter(agents_at(agents, place)), None)
