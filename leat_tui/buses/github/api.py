"""GitHub's REST API: conditional requests, pages, rate limits, and a token that goes nowhere else."""

import email.utils
import json
import re
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import urllib3

from leat_tui.buses.github.discovery import find_token
from leat_tui.buses.protocol import BusContext
from leat_tui.buses.web import network_cause
from leat_tui.errors import NoAccess, Refused, Unreachable
from leat_tui.model import clock

PAGE = 100
_LONGEST_WAIT = 2 * clock.HOUR


class NotFound(NoAccess):
    pass


class RateLimited(Unreachable):
    """The request was certainly not carried out."""


class Reply(NamedTuple):
    # None when the server said that nothing has changed.
    json: Any
    etag: str
    next_url: str


class Api:
    def __init__(self, context: BusContext) -> None:
        self._server, self._notes = context.address.server, context.notes
        self._label = context.address.label
        self._token = ""
        parts = urlsplit(self._server)
        timeout = urllib3.Timeout(connect=min(context.config.timeout, 5), read=context.config.timeout)
        self._pool = urllib3.PoolManager(timeout=timeout, retries=False)
        # Only for https, where a proxy can't read the token.
        proxy = urllib.request.getproxies().get("https") if parts.scheme == "https" else None
        if proxy and not urllib.request.proxy_bypass(parts.hostname or ""):
            self._pool = urllib3.ProxyManager(proxy, timeout=timeout, retries=False)

    def request(self, method: str, path: str, body: Any = None, etag: str = "") -> Reply:
        url = self._server + path if path.startswith("/") else path
        if urlsplit(url)[:2] != urlsplit(self._server)[:2]:
            raise NoAccess(self._hide(f"GitHub pointed to another host, {urlsplit(url).netloc}, which gets no token"))
        start, length = self._notes.get("rate limit", (0, 0))
        if start <= clock.now() < start + length:
            raise _rate_limited(start + length - clock.now())
        self._token = self._token or find_token(self._server)
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": "leat-tui",
            **({"If-None-Match": etag} if etag else {}),
        }
        try:
            reply = self._pool.request(method, url, json=body, headers=headers, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise Unreachable(f"can't reach GitHub at {self._server}: {self._hide(network_cause(error))}") from None
        found = None
        with suppress(ValueError, RecursionError):
            found = json.loads(reply.data)
        self._raise_for(reply, found, method)
        if found is None and reply.status != 304:
            raise Unreachable(f"the reply from {self._server} was cut short or is not JSON")
        following = re.search(r'<([^>]+)>\s*;\s*rel="next"', reply.headers.get("Link", ""))
        return Reply(found, reply.headers.get("ETag", etag), urljoin(url, following[1]) if following else "")

    def one(self, method: str, path: str, body: Any = None, numbered_by: str = "") -> dict[str, Any]:
        found = self.request(method, path, body).json
        if not isinstance(found, dict) or (numbered_by and type(found.get(numbered_by)) is not int):
            raise Unreachable(f"the reply from {self._server} is not what GitHub would send")
        return found

    def pages(self, path: str, etags: dict[str, Any] | None = None) -> Iterator[list[dict[str, Any]]]:
        """The pages that changed. `etags` says what was seen last time, and is brought up to date."""
        etags = {} if etags is None else etags
        before, url = dict(etags), path
        etags.clear()
        while url and url not in etags:
            etag, following, full = before.get(url, ("", "", False))
            # An unchanged last page that is full can't tell us of a new page after it.
            reply = self.request("GET", url, etag="" if full and not following else etag)
            if reply.json is not None:
                if not isinstance(reply.json, list):
                    raise Unreachable(f"the reply from {self._server} is not the list that was asked for")
                following, full = reply.next_url, len(reply.json) >= PAGE
                yield [item for item in reply.json if isinstance(item, dict)]
            following = reply.next_url or following
            etags[url] = [reply.etag, following, full]
            url = following

    def _raise_for(self, reply: urllib3.BaseHTTPResponse, found: Any, method: str) -> None:
        status, headers = reply.status, reply.headers
        message = found.get("message") if status >= 300 and isinstance(found, dict) else None
        words = self._hide(f"HTTP {status} {message or reply.reason}")[:500]
        wait = _wait_asked(headers)
        if status == 429 or (status == 403 and (wait or "rate limit" in words.lower())):
            wait = wait or clock.MINUTE
        if wait:
            self._notes.set("rate limit", (clock.now(), wait))
        if status < 300 or status == 304:
            return
        if wait and status in (403, 429):
            raise _rate_limited(wait)
        if status >= 500:
            raise Unreachable(f"GitHub is unavailable: {words}", wait)
        if status == 401:
            self._token = ""
            raise NoAccess(f"GitHub refused the token, which is wrong or has expired: {words}")
        if status < 400:
            where = self._hide(headers.get("Location", "elsewhere"))
            raise NoAccess(f"{self._label} has moved to {where}: name the bus by its new place")
        if status == 410:
            raise NoAccess(f"the issue of {self._label} is gone (deleted, or issues are turned off): {words}")
        if status == 404:
            raise NotFound(f"{self._label} was not found: it doesn't exist, or the token can't see it")
        raise (Refused if method == "POST" else NoAccess)(f"GitHub refused: {words}")

    def _hide(self, text: str) -> str:
        return text.replace(self._token, "[token]") if self._token else text

    def close(self) -> None:
        self._pool.clear()


def _rate_limited(wait: float) -> RateLimited:
    return RateLimited(f"GitHub's rate limit: waiting {clock.span(wait + 0.99)}", wait)


def _wait_asked(headers: Any) -> float:
    """Measured against the server's clock, since ours may be wrong."""
    with suppress(ValueError, TypeError):
        now = email.utils.parsedate_to_datetime(headers["Date"]).timestamp() if "Date" in headers else clock.now()
        if asked := headers.get("Retry-After"):
            wait = int(asked) if asked.isdecimal() else email.utils.parsedate_to_datetime(asked).timestamp() - now
            return min(max(wait, 1), _LONGEST_WAIT)
        if headers.get("X-RateLimit-Remaining") == "0":
            return float(min(max(int(headers.get("X-RateLimit-Reset")) - now, 1), _LONGEST_WAIT))
    return 0
