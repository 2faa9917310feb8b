"""The right dulwich client for a URL, set up as the user's git is."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import urllib3
from dulwich.client import GitClient, HTTPUnauthorized, TCPGitClient, parse_rsync_url
from dulwich.config import Config, StackedConfig, apply_instead_of
from dulwich.repo import Repo

from leat_tui.buses.leat.failures import explained
from leat_tui.buses.leat.http import HttpLogin
from leat_tui.buses.leat.programs import LocalGit, SshGit, ssh_command
from leat_tui.buses.protocol import BusContext
from leat_tui.buses.web import network_cause
from leat_tui.errors import NoAccess, Unreachable
from leat_tui.system.files import socket_folder

Result = TypeVar("Result")


class Transport:
    def __init__(self, context: BusContext) -> None:
        self._context = context
        self._address = context.address
        self._config: Config = StackedConfig.default()
        if self._address.clone:
            with Repo(self._address.clone) as clone:
                self._config = clone.get_config_stack()
        self._logins: dict[str, HttpLogin] = {}
        self._ssh: dict[tuple[str, int | None], SshGit] = {}
        self._sockets: str | None = None

    def call(self, use: Callable[[GitClient, str], Result], push: bool = False) -> Result:
        url = apply_instead_of(self._config, self._address.location, push=push)
        with explained(self._address.label):
            if not url.startswith(("http://", "https://")):
                return use(*self._client(url))
            if url not in self._logins:
                timeout = self._context.config.timeout
                self._logins[url] = HttpLogin(url, self._config, timeout, self._address.clone)
            login = self._logins[url]
            try:
                try:
                    result = use(*login.client())
                except HTTPUnauthorized:
                    if not login.renew():
                        raise
                    result = use(*login.client())
            except HTTPUnauthorized as error:
                raise login.refusal(error) from None
            except urllib3.exceptions.HTTPError as error:
                raise Unreachable(f"can't reach {self._address.label}: {network_cause(error)}") from None
            login.worked()
            return result

    def _client(self, url: str) -> tuple[GitClient, str]:
        timeout = self._context.config.timeout
        if url.startswith(("/", "file://")):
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
            configured, sockets = "", None
            with suppress(KeyError):
                configured = os.fsdecode(self._config.get((b"core",), b"sshCommand"))
            if self._context.live and not self._sockets:
                sockets = self._sockets = socket_folder()
            timeout = self._context.config.timeout
            self._ssh[target, port] = SshGit(target, port, ssh_command(configured), timeout, sockets)
        return self._ssh[target, port]

    def close(self) -> None:
        for login in self._logins.values():
            login.close()
        if self._sockets:
            shutil.rmtree(self._sockets, ignore_errors=True)
