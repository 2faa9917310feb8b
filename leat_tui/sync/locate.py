"""From what the user typed to the address of a bus, without touching the network."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from leat_tui.buses.address import Address, without_login
from leat_tui.buses.directory.discovery import find_directory, is_bus_directory
from leat_tui.errors import LeatError, UsageError, cause
from leat_tui.model.names import check_name
from leat_tui.settings.config import Config, load_config
from leat_tui.settings.home import Home
from leat_tui.settings.remembered import Remembered
from leat_tui.store.state import peek_note

_SCHEMES = ("git", "ssh", "git+ssh", "ssh+git", "http", "https")
_SCP = re.compile(r"[^/:\s]+:.+")
_BAD_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\\ud800-\udfff]|\.\.|@\{|//|(^|/)\.|^[-/]|(\.lock|[./])$")


class Target(NamedTuple):
    """A bus, the names I use there, and what to call it."""

    address: Address
    names: tuple[str, ...]
    title: str

    def as_setting(self) -> dict[str, object]:
        address = self.address
        setting = {"bus": address.clone or address.label, "names": list(self.names), "title": self.title}
        return setting | ({"branch": address.part} if address.part and address.kind != "github" else {})


class Setup:
    """The user's settings, and the finding of buses by them."""

    def __init__(self, home: Home | None = None, config: Config | None = None) -> None:
        self.home = home or Home.find()
        self.config = config or load_config(self.home)
        self.remembered = Remembered(self.home)
        self.notices = [*self.config.problems, *self.remembered.notices]

    def target(self, text: str, names: tuple[str, ...] = (), branch: str = "", use_global: bool = False) -> Target:
        title = ""
        if saved := self.remembered["buses"].get(text):
            text, title, branch = saved["bus"], text, branch or saved.get("branch", "")
            names = names or tuple(saved.get("names", ()))
        names = tuple(dict.fromkeys(map(check_name, names or self.config.names)))
        check_branch(branch)
        try:
            address = self._address(text, branch, use_global)
        except OSError as error:
            raise LeatError(f"can't open {without_login(text)}: {cause(error)}") from None
        if branch and not address.dialect.can("history"):
            raise UsageError(f"{address.dialect.title} has no branches")
        return Target(address, names, title or address.short)

    def default_targets(
        self, names: tuple[str, ...], branch: str, use_global: bool, *, as_before: bool = False
    ) -> tuple[list[Target], str]:
        """The buses to use when none is named, and why.

        Only the screen, which shows its name, comes back `as_before`. A command must never speak
        under the name that some earlier one happened to use.
        """
        if found := find_directory(self.config, use_global):
            address = Address("agent-bus", str(found[0].resolve()))
            names = tuple(map(check_name, names or self.config.names))
            return [Target(address, names, address.short)], found[1]
        targets = []
        for last in self.remembered["last"]:
            saved = self.remembered["buses"].get(str(last.get("title")), {})
            place = last["title"] if saved.get("bus") == last["bus"] else last["bus"]
            used = tuple(last.get("names", ())) if as_before else ()
            targets.append(self.target(place, names or used, branch or last.get("branch", "")))
        return targets, "the last one used"

    def has_reached(self, target: Target) -> bool:
        """A mistyped bus never has been, and must not become the default."""
        return peek_note(self.home.state / target.address.key, "kind") is not None

    def remember_last(self, targets: list[Target]) -> None:
        """A target with no names is a command's: it leaves the screen's own memory of that bus alone."""
        settings = [target.as_setting() for target in targets]
        if not any(target.names for target in targets):
            places = [(last["bus"], last.get("branch")) for last in self.remembered["last"]]
            if places == [(setting["bus"], setting.get("branch")) for setting in settings]:
                return
        if settings != self.remembered["last"]:
            self.remembered["last"][:] = settings
            with suppress(OSError, LeatError):
                self.remembered.change("last", lambda last: last.__setitem__(slice(None), settings))

    def save_bus(self, title: str, target: Target) -> None:
        setting = self.remembered["buses"][check_name(title, "name for a bus")] = target.as_setting()
        del setting["title"]
        self.remembered.change("buses", lambda buses: buses.update({title: setting}))

    def forget_bus(self, title: str) -> None:
        if self.remembered["buses"].pop(title, None) is None:
            raise LeatError(f"there is no saved bus called {title!r}")
        self.remembered.change("buses", lambda buses: buses.pop(title, None))

    def _address(self, text: str, branch: str, use_global: bool) -> Address:
        if not text.strip() or "\0" in text:
            raise UsageError("the bus has no name: give a path or a URL")
        if text.startswith(("github:", "http")):
            from leat_tui.buses.github.discovery import find_phrase, github_address, names_github

            if names_github(text):
                find_phrase()
                return self._placed(github_address(text, use_global, self.notices), "issue", False)
        path = _as_path(text, Path())
        if path is None:
            return self._placed(Address("leat", text, branch), "branch", branch in ("main", "master"))
        if not path.exists():
            # A bus that we know, on a disk that isn't mounted, is offline and not mistyped.
            known = self._placed(Address("leat", str(path), branch), "branch", False)
            if kind := peek_note(self.home.state / known.key, "kind"):
                return known._replace(kind=kind)
            raise LeatError(f"there is no bus at {path}: no such folder. `leat-tui init PATH` makes a new one")
        return self._local_address(path, branch)

    def _local_address(self, path: Path, branch: str) -> Address:
        if path.name == ".git":
            path = path.parent
        if (path / ".git").exists():
            return self._clone_address(path, branch)
        if _is_bare(path):
            return self._repository(path, branch)
        if not path.is_dir():
            raise LeatError(f"{path} is a file, not a bus: name the bus's folder")
        if is_bus_directory(path) or peek_note(self.home.state / Address("", str(path)).key, "kind") == "agent-bus":
            return Address("agent-bus", str(path))
        raise LeatError(
            f"{path} is not a bus: it is neither a git repository nor an Agent Bus directory. "
            "`leat-tui init PATH` makes a new one"
        )

    def _repository(self, path: Path, branch: str, clone: str = "") -> Address:
        head = ""
        with suppress(OSError):
            head = ((path if _is_bare(path) else path / ".git") / "HEAD").read_text("utf-8", "replace").strip()
        default = head.removeprefix("ref: refs/heads/")
        # HEAD may name a branch that nobody has pushed.
        unborn = not any((path / name).exists() for name in (f"refs/heads/{default}", "packed-refs"))
        likely = branch == default or (unborn and branch in ("main", "master"))
        return self._placed(Address("leat", str(path), branch, clone=clone), "branch", likely)

    def _clone_address(self, path: Path, branch: str) -> Address:
        from leat_tui.buses.leat.clone import inspect_clone

        clone = inspect_clone(path)
        if not clone.url:
            if branch and branch != clone.branch:
                raise UsageError(f"{path} has no remote, so the bus is its checked-out branch and not {branch}")
            return Address("leat-tree", str(path))
        branch = branch or clone.branch
        if remote := _as_path(clone.url, path):
            return self._repository(remote.parent if remote.name == ".git" else remote, branch, str(path))
        likely = branch == clone.default if clone.default else branch in ("main", "master")
        return self._placed(Address("leat", clone.url, branch, clone=str(path)), "branch", likely)

    def _placed(self, address: Address, note: str, likely: bool) -> Address:
        """Naming the branch or issue that would be used anyway must not start a second set of cursors."""
        if not address.part:
            return address
        apart = address._replace(usual=False)
        if (self.home.state / apart.key).exists():
            return apart
        used = peek_note(self.home.state / address.key, note)
        return address if (likely if used is None else str(used) == address.part) else apart


def check_branch(branch: str) -> None:
    if _BAD_BRANCH.search(branch):
        raise UsageError(f"{branch!r} is not a valid branch name")


def _is_bare(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir()


def _as_path(text: str, base: Path) -> Path | None:
    """None for a URL that leads off this machine."""
    if "://" in text:
        try:
            parts = urlsplit(text)
            host, _ = parts.hostname, parts.port
        except ValueError:
            raise UsageError(f"{without_login(text)} is not a valid URL: check its host and port") from None
        if parts.scheme == "file":
            return Path(unquote(parts.path)).resolve()
        if parts.scheme not in _SCHEMES or not host:
            raise UsageError(f"{without_login(text)} is not a git URL: use file, git, ssh, http or https, and a host")
        return None
    path = base / os.path.expanduser(text)
    return None if _SCP.fullmatch(text) and not os.path.exists(path) else path.resolve()
