"""Keeping github.com and enterprise hosts apart, and their tokens too, as `gh` does."""

import os
import re
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit

from leat_tui.buses.address import LOOPBACK_HOSTS
from leat_tui.buses.environment import ENTERPRISE_TOKENS, GITHUB_TOKENS, variable
from leat_tui.errors import NoAccess, UsageError

_GITHUB = "github.com"


def api_server() -> str:
    server = os.environ.get("GITHUB_API_URL", "").strip().rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(server)
        if not server or (parts.scheme in ("http", "https") and parts.hostname and "@" not in server):
            return server or "https://api.github.com"
    raise UsageError("GITHUB_API_URL must be an http or https URL with no login in it")


def host_of(server: str) -> str:
    """The host that people and `gh` know an API server by. A server on this machine stands in for github.com."""
    host = urlsplit(server).hostname or ""
    return _GITHUB if host in LOOPBACK_HOSTS else _plain(host)


def _plain(host: str) -> str:
    host = host.lower()
    if host.endswith(f".{_GITHUB}"):
        return _GITHUB
    return ".".join(host.split(".")[-3:]) if host.endswith(".ghe.com") else host


def require_same_host(host: str, server: str, *, by_ssh: bool) -> None:
    """The same OWNER/REPO on another host is someone else's repository."""
    allowed = (host_of(server), urlsplit(server).hostname)
    if _plain(host) in allowed or (by_ssh and _plain(host := _behind_ssh_alias(host)) in allowed):
        return
    host = _plain(host)
    api = f"https://api.{host}" if host.endswith(".ghe.com") else f"https://{host}/api/v3"
    way = "unset GITHUB_API_URL" if host == _GITHUB else f"if that is GitHub Enterprise, set GITHUB_API_URL={api}"
    raise UsageError(f"this repository is on {host}, not on {host_of(server)}: {way}")


def _behind_ssh_alias(host: str) -> str:
    """`ssh -G` prints the settings for a host, and makes no connection."""
    found = re.search(r"^hostname (.+)$", _output_of("ssh", "-G", "--", host), re.MULTILINE)
    return found[1] if found else host


def find_token(server: str) -> str:
    host = host_of(server)
    names = GITHUB_TOKENS if host == _GITHUB else GITHUB_TOKENS[1:] if host.endswith(".ghe.com") else ENTERPRISE_TOKENS
    # Without --hostname, GH_HOST could make gh answer with another host's token.
    token = next(filter(None, map(variable, names)), "") or _output_of("gh", "auth", "token", "--hostname", host)
    if not token:
        raise NoAccess(f"no GitHub token for {host}: set {' or '.join(names)}, or run `gh auth login -h {host}`")
    if not re.fullmatch("[!-~]+", token):
        raise NoAccess("the GitHub token has a space or an odd character in it")
    return token


def _output_of(*argv: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output(argv, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=10)
        return output.decode("utf-8", "replace").strip()
    return ""
