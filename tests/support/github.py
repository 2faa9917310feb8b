"""A loopback stand-in for the parts of GitHub's REST API that a bus uses, written from its documentation.

    with GitHub() as server:
        server.use(monkeypatch)              # GITHUB_API_URL, a token, and no wait between writes
        server.add_issue()                   # titled agent-bus
        server.say("lead", "operator", "hi")
        server.fail("POST", "/comments", "lost")
        leat("read", "--bus", server.bus)

Import the `github` fixture from here to get one that is running, in use and has its issue.
"""

import hashlib
import json
import re
import socket
import threading
import time
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

TOKEN = "ghp_loopbackOnly0123456789"
FIRST_COMMENT_ID = 5_100_000_001


class Seen(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    # 0 when no whole reply was given.
    status: int
    at: float


def _stamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _error(status, message, headers=None):
    if status == 422:
        reasons = [{"resource": "IssueComment", "code": "unprocessable", "field": "data", "message": message}]
        return status, {"message": "Validation Failed", "errors": reasons, "status": "422"}, headers or {}
    return status, {"message": message, "status": str(status)}, headers or {}


class GitHub:
    def __init__(self, repository="Example-Org/Mill", tls=None):
        self._tls, self._old_name = tls, None
        self.repository, self.bus = repository, f"github:{repository}"
        self.token, self.private = TOKEN, True
        # Seconds by which the server's clock is ahead of ours.
        self.skew = 0
        # What is left of the primary rate limit, and the seconds until it resets.
        self.remaining, self.reset_in = 5000, 3600
        # Each new comment or issue is missing from this many listings.
        self.lag = 0
        self.issues, self.comments, self.requests = {}, [], []
        self._hidden, self._faults, self._reacted = {}, [], set()
        self._next_id = FIRST_COMMENT_ID
        self._lock, self._closing = threading.RLock(), threading.Event()
        self._server, self._port, self._connections = None, 0, set()

    def start(self):
        """After `stop`, it comes back on the same port with the same content."""
        self._closing.clear()
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._server.github, self._port = self, self._server.server_port
        self._server.handle_error = lambda *_: None  # Clients are killed mid-request on purpose.
        self.url = f"http{'s' if self._tls else ''}://127.0.0.1:{self._port}"
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def stop(self, *_):
        self._closing.set()
        if server := self._server:
            self._server = None
            server.shutdown()
            for connection in list(self._connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            server.server_close()

    __enter__, __exit__ = start, stop

    def use(self, monkeypatch):
        monkeypatch.setenv("GITHUB_API_URL", self.url)
        monkeypatch.setenv("AGENT_BUS_GITHUB_TOKEN", self.token)
        monkeypatch.setenv("LEAT_TUI_GITHUB_PACE", "0")

    def rename(self, repository):
        """`bus` keeps the old name."""
        self._old_name, self.repository = self.repository, repository

    def now(self):
        return time.time() + self.skew

    def add_issue(self, title="agent-bus", *, pull_request=False, **fields):
        """`fields` may set `state` or `locked`, or `answer`: the 301 or 410 of one that has moved or gone."""
        with self._lock:
            number = len(self.issues) + 1
            self.issues[number] = {"number": number, "title": title, "state": "open", "locked": False, **fields}
            if pull_request:
                self.issues[number]["pull_request"] = {"url": f"{self.url}/repos/{self.repository}/pulls/{number}"}
            self._hidden[number] = self.lag
            return self.issues[number]

    def comment(self, body, *, issue=1, at=None, **fields):
        with self._lock:
            created = fields.pop("created_at", _stamp(self.now() if at is None else at))
            made = {"id": self._next_id, "body": body, "created_at": created, "updated_at": created, **fields}
            made |= {"issue_url": f"{self.url}/repos/{self.repository}/issues/{issue}", "user": {"login": "shared"}}
            made["reactions"] = {"total_count": 0, "+1": 0, "eyes": 0}
            # Ids are shared by all of GitHub, so one issue's have gaps.
            self._next_id = made["id"] + 7
            self._hidden[made["id"]] = self.lag
            self.comments.append(made)
            return made

    def say(self, sender, to, text, tag="", **options):
        return self.comment(f"from: {sender}\nto: {to}\n" + f"tag: {tag}\n" * bool(tag) + f"---\n{text}", **options)

    def edit(self, comment, body):
        comment.update(body=body, updated_at=_stamp(self.now()))

    def react(self, comment, content="eyes"):
        """As on GitHub, this leaves `updated_at` alone."""
        for name in (content, "total_count"):
            comment["reactions"][name] = comment["reactions"].get(name, 0) + 1

    def bodies(self, issue=1):
        return [one["body"] for one in self.comments if one["issue_url"].endswith(f"/{issue}")]

    def fail(self, method, ending, how, *, times=1, headers=None, message="Server Error"):
        """Spoil the next requests whose path has this ending. `how` is an HTTP status, or one of:

        lost      carried out, then the connection closes with no reply
        cut       carried out, and half of the reply is sent
        hang      carried out, and the reply never comes
        dropped   not carried out, and the connection closes
        function  called once the request has been carried out, before the reply
        """
        with self._lock:
            self._faults += [(method, ending, how, headers, message)] * times

    def recover(self):
        self._faults.clear()

    def _fault_for(self, method, path):
        for fault in self._faults:
            if fault[0] == method and path.endswith(fault[1]):
                self._faults.remove(fault)
                return fault[2:]
        return None, None, None

    def _answer(self, method, path, query, headers, body):
        if not headers.get("user-agent"):
            return _error(403, "Request forbidden by administrative rules")
        if headers.get("authorization") not in (f"Bearer {self.token}", f"token {self.token}"):
            return _error(401, "Bad credentials")
        if self.remaining <= 0:
            return _error(403, "API rate limit exceeded for user ID 1.")
        status, value, extra = self._route(method, path, query, body)
        if method == "GET" and status == 200:
            # Of the body alone, so a full page that gains a next page is still "not modified".
            etag = f'W/"{hashlib.sha1(json.dumps(value).encode()).hexdigest()}"'
            if headers.get("if-none-match") == etag:
                return 304, None, {"ETag": etag}
            extra = {**extra, "ETag": etag}
        self.remaining -= 1
        return status, value, extra

    def _route(self, method, path, query, body):
        if self._old_name and (old := re.fullmatch(rf"/repos/{re.escape(self._old_name)}(/.*)?", path, re.I)):
            location = f"{self.url}/repositories/77{old[1] or ''}" + f"?{urlencode(query)}" * bool(query)
            return _error(301 if method == "GET" else 307, "Moved Permanently", {"Location": location})
        match = re.fullmatch(rf"(?:/repos/{re.escape(self.repository)}|/repositories/77)(/.*)?", path, re.I)
        rest = (match[1] or "") if match else "?"
        if (method, rest) == ("GET", ""):
            return 200, {"id": 77, "full_name": self.repository, "private": self.private}, {}
        if (method, rest) == ("POST", "/issues"):
            return 201, self.add_issue(body["title"], body=body.get("body")), {}
        if (method, rest) == ("GET", "/issues"):
            state = query.get("state", "open")
            found = [one for one in self.issues.values() if state in ("all", one["state"]) and "answer" not in one]
            return self._page(found if query.get("direction") == "asc" else found[::-1], "number", rest, query)
        if method == "POST" and (match := re.fullmatch(r"/issues/comments/(\d+)/reactions", rest)):
            for comment in self.comments:
                if comment["id"] == int(match[1]):
                    if (mark := (comment["id"], body["content"])) in self._reacted:
                        return 200, {"id": 1, **body}, {}
                    self._reacted.add(mark)
                    self.react(comment, body["content"])
                    return 201, {"id": 1, **body}, {}
        if (match := re.fullmatch(r"/issues/(\d+)(/comments|/lock)?", rest)) and int(match[1]) in self.issues:
            return self._about_issue(method, self.issues[int(match[1])], rest, query, body)
        return _error(404, "Not Found")

    def _about_issue(self, method, issue, rest, query, body):
        if issue.get("answer") == 301:
            return _error(301, "Moved Permanently", {"Location": f"{self.url}/repositories/78/issues/9"})
        if issue.get("answer") == 410:
            return _error(410, "This issue was deleted")
        count = len(self.bodies(issue["number"]))
        if rest.endswith("/lock") and method == "PUT":
            issue["locked"] = True
            return 204, None, {}
        if not rest.endswith("/comments"):
            return 200, {**issue, "comments": count}, {}
        if method == "POST":
            if count >= 2500:
                return _error(403, "Commenting is disabled on issues with more than 2500 comments")
            if not 0 < len(body.get("body", "")) <= 65536:
                return _error(422, "Body is too long")
            return 201, self.comment(body["body"], issue=issue["number"]), {}
        found = [one for one in self.comments if one["issue_url"].endswith(f"/{issue['number']}")]
        # The documentation says "last updated after the given time".
        return self._page([one for one in found if one["updated_at"] > query.get("since", "")], "id", rest, query)

    def _page(self, items, key, rest, query):
        listed = [one for one in items if not self._hidden[one[key]]]
        for one in items:
            self._hidden[one[key]] = max(0, self._hidden[one[key]] - 1)
        size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
        last = -(-len(listed) // size)
        links = {"prev": page - 1, "first": 1} if page > 1 else {}
        links |= {"next": page + 1, "last": last} if page < last else {}
        link = ", ".join(
            f'<{self.url}/repositories/77{rest}?{urlencode({**query, "page": number})}>; rel="{relation}"'
            for relation, number in links.items()
        )
        return 200, listed[(page - 1) * size : page * size], {"Link": link} if link else {}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.github._connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.github._connections.discard(self.connection)

    def log_message(self, *_):
        pass

    def do_GET(self):
        github, url = self.server.github, urlsplit(self.path)
        query, headers = dict(parse_qsl(url.query)), {name.lower(): value for name, value in self.headers.items()}
        body = json.loads(self.rfile.read(int(headers.get("content-length", 0))) or "{}")
        with github._lock:
            how, extra, message = github._fault_for(self.command, url.path)
            if isinstance(how, int) or how == "dropped":
                status, value, extra = _error(how, message, extra)
            else:
                status, value, usual = github._answer(self.command, url.path, query, headers, body)
                extra = {**usual, **(extra or {})}
            data = b"" if value is None else json.dumps(value).encode()
            self.close_connection |= isinstance(how, str)
            answered = 0 if isinstance(how, str) else status
            github.requests.append(Seen(self.command, url.path, query, headers, answered, time.time()))
        if callable(how):
            how()
        if how == "hang":
            github._closing.wait()
        if how in ("lost", "dropped", "hang"):
            return
        self.send_response_only(status)
        for name, text in {
            "Date": formatdate(github.now(), usegmt=True),
            "Content-Type": "application/json; charset=utf-8",
            "Content-Length": len(data),
            "x-ratelimit-limit": 5000,
            "x-ratelimit-remaining": max(0, github.remaining),
            "x-ratelimit-reset": int(github.now() + github.reset_in),
            **extra,
        }.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if how == "cut" else data)

    do_POST = do_PUT = do_GET


@pytest.fixture
def github(home, monkeypatch):
    with GitHub() as server:
        server.use(monkeypatch)
        server.add_issue()
        yield server
