"""git over HTTP: time-outs, redirects, logins, and the server's own words."""

import os
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

import urllib3
from dulwich.client import GitClient, Urllib3HttpGitClient, default_user_agent_string

from leat_tui.buses.address import without_login
from leat_tui.buses.leat.gitsettings import GitSettings
from leat_tui.buses.leat.logins import Logins
from leat_tui.buses.leat.tls import tls_options
from leat_tui.buses.proxies import pool_through, proxy_for
from leat_tui.buses.web import network_cause, retry_after
from leat_tui.errors import BusError, NoAccess, Refused, Unreachable

Result = TypeVar("Result")
_MOST_REDIRECTS = 5


class _Redirected(Exception):
    """The repository is at the URL that this holds."""


class _Unauthorized(NoAccess):
    pass


class HttpRemote:
    """A repository's URL, and where it has been redirected to."""

    def __init__(self, url: str, settings: GitSettings, timeout: float) -> None:
        self._settings, self._timeout = settings, timeout
        self._first = self._current = _Endpoint(url, settings, timeout)

    def call(self, use: Callable[[GitClient, str], Result]) -> Result:
        try:
            for _ in range(_MOST_REDIRECTS + 1):
                try:
                    return self._current.call(use)
                except _Redirected as redirect:
                    self._go_to(_Endpoint(str(redirect), self._settings, self._timeout))
            raise Unreachable(f"{self._first.label} redirects more than {_MOST_REDIRECTS} times")
        except BusError as error:
            if type(error) in (NoAccess, Unreachable):
                self._go_to(self._first)  # The redirect may have been only for a while.
            raise

    def _go_to(self, endpoint: "_Endpoint") -> None:
        if endpoint is not self._current:
            self._current.close()
        self._current = endpoint

    def close(self) -> None:
        self._current.close()


class _Endpoint:
    """One URL with its own proxy, certificates and login, so that none of them follows a redirect elsewhere.

    dulwich is given it as a pool, because dulwich throws an error's body away.
    """

    def __init__(self, url: str, settings: GitSettings, timeout: float) -> None:
        self._url, self.label = url, without_login(url)
        self._http = http = settings.http(self.label)
        self._logins, self._has_git = Logins(url, settings), settings.has_git
        agent = os.environ.get("GIT_HTTP_USER_AGENT") or http.get("useragent") or default_user_agent_string()
        self.headers = {"User-Agent": agent, **settings.extra_headers(self.label)}
        self._pool = pool_through(
            proxy_for(self.label, http.get("proxy")),
            timeout=urllib3.Timeout(connect=min(timeout, 5), read=timeout),
            # A push must never be repeated behind our back.
            retries=False,
            **(tls_options(http) if url.startswith("https:") else {}),
        )

    def call(self, use: Callable[[GitClient, str], Result]) -> Result:
        pool: Any = self
        while True:
            try:
                result = use(Urllib3HttpGitClient(self.label, pool_manager=pool), self.label)
            except _Unauthorized as error:
                if not self._logins.try_another():
                    raise self._refusal(error) from None
            except urllib3.exceptions.HTTPError as error:
                raise Unreachable(f"can't reach {self.label}: {network_cause(error)}") from None
            else:
                self._logins.worked()
                return result

    def _refusal(self, error: _Unauthorized) -> NoAccess:
        if self._logins.header:
            return NoAccess(f"{self.label} refused the login: {error}")
        if self._http.get("cookiefile"):
            lack = "git's http.cookieFile is not supported. Put the login in ~/.netrc or a credential helper"
        elif self._has_git:
            lack = f"no git credential helper has one. Run `git ls-remote {self.label}` once to store it"
        else:
            lack = "a credential helper needs git. Install git, or put the login in ~/.netrc"
        return NoAccess(f"{self.label} needs a login ({error}), and {lack}")

    def request(self, method: str, url: str, headers: dict[str, str], **options: Any) -> Any:
        try:
            reply = self._pool.request(method, url, headers=headers | self._logins.header, redirect=False, **options)
            kind = reply.headers.get("Content-Type", "")
            if reply.status < 300 and kind.startswith("application/x-git-"):
                reply.url = url  # type: ignore[misc,unused-ignore]
                return reply
            plain = reply.status >= 400 and kind.startswith("text/plain")
            words = reply.read(2000).decode("utf-8", "replace").strip() if plain else ""
            reply.close()
        except urllib3.exceptions.HTTPError as error:
            raise Unreachable(f"can't reach {self.label}: {network_cause(error)}") from None
        if method == "GET" and (location := reply.get_redirect_location()):
            self._follow(urljoin(url, location), url[url.rindex("/info/refs") :])
        raise self._failure(reply, f"HTTP {reply.status} {words or reply.reason}")

    def _follow(self, location: str, ending: str) -> None:
        """Returns only if the location is no repository, as a sign-in page is not."""
        if location.endswith(ending) and location.startswith(("http://", "https://")):
            if self._http.get("followredirects") == "false":
                raise NoAccess(f"{self.label} has moved to {without_login(location)}, and http.followRedirects is off")
            new = urlsplit(location.removesuffix(ending))
            if new[:2] == urlsplit(self.label)[:2]:
                new = new._replace(netloc=urlsplit(self._url).netloc)  # The URL's login is for this server only.
            raise _Redirected(new.geturl())

    def _failure(self, reply: urllib3.BaseHTTPResponse, said: str) -> BusError:
        label, status = self.label, reply.status
        if status < 400:
            # dulwich would fall back to the dumb protocol, and take a sign-in page for an empty repository.
            return Unreachable(f"the reply from {label} was cut short, or is not from git's smart HTTP")
        if status == 401:
            offered = reply.headers.get("WWW-Authenticate", "")
            if offered.lower().startswith(("negotiate", "ntlm", "digest")) and "basic" not in offered.lower():
                return NoAccess(f"{label} wants a {offered.split()[0]} login, which is not supported: reach it by ssh")
            return _Unauthorized(said)
        if status == 407:
            return NoAccess(
                f"the proxy wants a login ({said}): name it as USER:PASS@HOST:PORT. Only Basic is supported"
            )
        if status == 404:
            return NoAccess(f"there is no git repository at {label}, or none for this login: {said}")
        if status == 413:
            return Refused(said)
        if status >= 500 or status in (408, 429):
            return Unreachable(f"{label} is unavailable: {said}", retry_after(reply.headers))
        return NoAccess(f"{label} refused access: {said}")

    def close(self) -> None:
        self._pool.clear()
