"""git over HTTP: time-outs, proxies, the credential helper, and the server's own words."""

import os
import shutil
import subprocess
import urllib.request
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from dulwich.client import HTTPUnauthorized, Urllib3HttpGitClient, default_urllib3_manager
from dulwich.config import Config, ConfigDict, StackedConfig

from leat_tui.buses.address import without_login
from leat_tui.buses.leat.programs import quiet_environment
from leat_tui.buses.web import network_cause
from leat_tui.errors import NoAccess, Refused, Unreachable
from leat_tui.system import processes


class _Pool:
    """Stands between dulwich and urllib3, because dulwich throws an error's body away."""

    def __init__(self, url: str, config: Config, timeout: float) -> None:
        self._label = without_login(url)
        self._timeout = urllib3.Timeout(connect=min(timeout, 5), read=timeout)
        self.manager = default_urllib3_manager(_with_environment(config, url), base_url=url)
        self.headers = self.manager.headers

    def request(self, method: str, url: str, **options: Any) -> Any:
        # A push must never be repeated behind our back.
        retries = urllib3.Retry(total=None, connect=0, read=0, other=0, status=0, redirect=3)
        retries.respect_retry_after_header = False
        try:
            reply = self.manager.request(method, url, timeout=self._timeout, retries=retries, **options)
            kind = reply.headers.get("Content-Type", "")
            if reply.status < 400 and kind.startswith("application/x-git-"):
                return reply
            plain = reply.status >= 400 and kind.startswith("text/plain")
            words = reply.read(2000).decode("utf-8", "replace").strip() if plain else ""
            reply.close()
        except urllib3.exceptions.HTTPError as error:
            raise Unreachable(f"can't reach {self._label}: {network_cause(error)}") from None
        if reply.status < 400:
            # dulwich would fall back to the dumb protocol, and take a sign-in page for an empty repository.
            raise Unreachable(f"the reply from {self._label} was cut short, or is not from git's smart HTTP")
        said = f"HTTP {reply.status} {words or reply.reason}"
        if reply.status == 401:
            raise HTTPUnauthorized(said, url)
        if reply.status == 404:
            raise NoAccess(f"there is no git repository at {self._label}, or none for this login: {said}")
        if reply.status == 413:
            raise Refused(said)
        if reply.status >= 500 or reply.status in (408, 429):
            wait = reply.headers.get("Retry-After", "")
            raise Unreachable(f"{self._label} is unavailable: {said}", int(wait) if wait.isdecimal() else 0)
        raise NoAccess(f"{self._label} refused access: {said}")


def _with_environment(config: Config, url: str) -> Config:
    """The variables that git honours and dulwich doesn't."""
    extra, parts = ConfigDict(), urlsplit(url)
    proxy = urllib.request.getproxies().get(parts.scheme)
    if proxy and not urllib.request.proxy_bypass(parts.hostname or ""):
        extra.set("http", "proxy", proxy)
    if authorities := os.environ.get("GIT_SSL_CAINFO"):
        extra.set("http", "sslCAInfo", authorities)
    return StackedConfig([extra, config])  # type: ignore[list-item]


class HttpLogin:
    """Makes clients for one URL, and finds a login for it when the server asks for one."""

    def __init__(self, url: str, config: Config, timeout: float, clone: str) -> None:
        parts = urlsplit(url)
        self._url, self._clone, self._timeout = without_login(url), clone, timeout
        self._pool = _Pool(self._url, config, timeout)
        self._user_in_url = unquote(parts.username or "")
        self._login = (self._user_in_url, unquote(parts.password or "")) if parts.username else None
        self._unproven: dict[str, str] | None = None

    def client(self) -> tuple[Urllib3HttpGitClient, str]:
        user, password = self._login or (None, None)
        pool: Any = self._pool
        return Urllib3HttpGitClient(self._url, pool_manager=pool, username=user, password=password), self._url

    def renew(self) -> bool:
        """Ask the credential helper. False when it has nothing that wasn't just refused."""
        found = self._helper("fill", {"url": self._url, "username": self._user_in_url})
        login = (found.get("username", ""), found.get("password", ""))
        if not login[1] or login == self._login:
            return False
        self._login, self._unproven = login, found
        return True

    def worked(self) -> None:
        if self._unproven:
            self._helper("approve", self._unproven)
            self._unproven = None

    def refusal(self, error: HTTPUnauthorized) -> NoAccess:
        if self._login:
            return NoAccess(f"{self._url} refused the login: {error.www_authenticate}")
        return NoAccess(
            f"{self._url} needs a login ({error.www_authenticate}), and no git credential helper has one. "
            f"Run `git ls-remote {self._url}` once to store it"
        )

    def _helper(self, action: str, fields: dict[str, str]) -> dict[str, str]:
        if shutil.which("git"):
            with suppress(subprocess.TimeoutExpired):
                asked = "".join(f"{name}={value}\n" for name, value in fields.items() if value) + "\n"
                done = processes.run(
                    ["git", "credential", action],
                    self._timeout,
                    asked.encode("utf-8", "replace"),
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    cwd=self._clone or "/",
                    env=quiet_environment() | {"SSH_ASKPASS": ""},
                )
                lines = done.stdout.decode("utf-8", "replace").split("\n")
                return dict(line.split("=", 1) for line in lines if "=" in line)
        return {}

    def close(self) -> None:
        self._pool.manager.clear()
