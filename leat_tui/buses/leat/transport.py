"""The right dulwich client for a URL, set up as the user's git is."""

import shutil
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from dulwich.client import GitClient, TCPGitClient, parse_rsync_url
from dulwich.objects import ObjectID

from leat_tui.buses.leat.failures import explained
from leat_tui.buses.leat.gitsettings import GitSettings
from leat_tui.buses.leat.http import HttpRemote
from leat_tui.buses.leat.programs import LocalGit, SshGit, ssh_command
from leat_tui.buses.protocol import BusContext
from leat_tui.buses.web import one_attempt
from leat_tui.errors import NoAccess
from leat_tui.system.files import socket_folder

Result = TypeVar("Result")


class OneTipWalker:
    """Offers the server only the commit we hold. dulwich's own walker costs seconds on a long history."""

    def __init__(self, tip: str | None, shallow: bool) -> None:
        self._left = [ObjectID(tip.encode())] if tip else []
        self.shallow = set(self._left) if shallow else set()

    def __next__(self) -> ObjectID | None:
        return self._left.pop() if self._left else None

    def ack(self, sha: ObjectID) -> None:
        return

    def nak(self) -> None:
        return


def require_sha1(object_format: str | None, label: str) -> None:
    if object_format not in (None, "sha1"):
        raise NoAccess(f"{label} uses SHA-256, which works here only by a local path")


class Transport:
    def __init__(self, context: BusContext) -> None:
        self._context = context
        self._address = context.address
        self._http: dict[str, HttpRemote] = {}
        self._ssh: dict[tuple[str, int | None], SshGit] = {}
        self._sockets: str | None = None

    @cached_property
    def _settings(self) -> GitSettings:
        return GitSettings(self._address.clone, self._context.config.timeout)

    def call(self, use: Callable[[GitClient, str], Result], push: bool = False) -> Result:
        settings, timeout = self._settings, self._context.config.timeout
        url = (settings.push_url if push else settings.fetch_url)(self._address.location)
        with one_attempt(timeout), explained(self._address.label):
            if not url.startswith(("http://", "https://")):
                return use(*self._client(url))
            if url not in self._http:
                self._http[url] = HttpRemote(url, settings, timeout)
            return self._http[url].call(use)

    def _client(self, url: str) -> tuple[GitClient, str]:
        timeout = self._context.config.timeout
        if url.startswith(("/", "file://")):
            if not shutil.which("git"):
                raise NoAccess(f"your git settings lead from {self._address.label} to {url}, which needs git installed")
            return LocalGit(timeout), url.removeprefix("file://")
        if "://" not in url:
            user, host, path = parse_rsync_url(url)
            return self._ssh_client(user, host, None), path
        parts = urlsplit(url)
        if parts.scheme == "git":
            return TCPGitClient(parts.hostname or "", parts.port, timeout=timeout), unquote(parts.path)
        if parts.scheme in ("ssh", "git+ssh", "ssh+git"):
            return self._ssh_client(parts.username, parts.hostname or "", parts.port), unquote(parts.path)
        raise NoAccess(f"{self._address.label}: {parts.scheme} is not a git transport that leat-tui speaks")

    def _ssh_client(self, user: str | None, host: str, port: int | None) -> SshGit:
        target = f"{user}@{host}" if user else host
        if (target, port) not in self._ssh:
            configured, sockets = self._settings.get("core.sshcommand") or "", None
            if self._context.live and not self._sockets:
                sockets = self._sockets = socket_folder()
            timeout = self._context.config.timeout
            self._ssh[target, port] = SshGit(target, port, ssh_command(configured), timeout, sockets)
        return self._ssh[target, port]

    def close(self) -> None:
        for remote in self._http.values():
            remote.close()
        if self._sockets:
            shutil.rmtree(self._sockets, ignore_errors=True)
