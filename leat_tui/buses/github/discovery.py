"""The repository, issue, token and phrase, found as the original finds them."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from leat_tui.buses.address import Address, without_login
from leat_tui.buses.environment import SECRETS, project_root, variable
from leat_tui.errors import LeatError, NoAccess, UsageError

_REPO = r"([A-Za-z0-9_][\w.-]*/(?!\.\.?(?:$|[/#]))[\w.-]+?)"
_ISSUE_URL = re.compile(rf"https?://([^/]+)/{_REPO}/(?:issues|pull)/(\d+)(?:[/#?].*)?", re.ASCII)
_NAMED = re.compile(rf"(?:[^#]*[/:])??{_REPO}(?:\.git)?/?(?:#(\d+))?", re.ASCII)


def names_github(text: str) -> bool:
    return text.startswith("github:") or bool(_ISSUE_URL.fullmatch(text))


def github_address(text: str, use_global: bool, notices: list[str]) -> Address:
    text = text.removeprefix("github:")
    server = os.environ.get("GITHUB_API_URL", "").strip().rstrip("/")
    if server and (urlsplit(server).scheme not in ("http", "https") or "@" in server):
        raise UsageError("GITHUB_API_URL must be an http or https URL with no login in it")
    if not text or text.startswith("#"):
        text = _default_repository(use_global, notices) + text
    if url := _ISSUE_URL.fullmatch(text):
        if not server and url[1].lower().removeprefix("www.") != "github.com":
            raise UsageError(f"{without_login(text)} is not on github.com: set GITHUB_API_URL to its API")
        repository, issue = url[2], url[3]
    elif named := _NAMED.fullmatch(text):
        repository, issue = named[1], named[2] or variable("AGENT_BUS_ISSUE")
    else:
        raise UsageError(f"{without_login(text)!r} is not a GitHub repository: write github:OWNER/REPO")
    if issue and not re.fullmatch("[1-9][0-9]{0,17}", issue):
        raise UsageError(f"{issue!r} is not an issue or pull request number (from the bus or AGENT_BUS_ISSUE)")
    return Address("github", repository, issue, server=server or "https://api.github.com")


def _default_repository(use_global: bool, notices: list[str]) -> str:
    if named := variable("AGENT_BUS_REPO"):
        return named
    if use_global or variable("AGENT_BUS_GLOBAL"):
        if not (shared := variable("AGENT_BUS_GLOBAL_REPO")):
            raise UsageError("--global on GitHub needs AGENT_BUS_GLOBAL_REPO=OWNER/REPO")
        notices.append(f"the global bus {without_login(shared)} is shared: whoever can comment can forge messages")
        return shared
    from dulwich.repo import Repo

    if root := project_root(Path.cwd()):
        with Repo(root) as project, suppress(KeyError):
            return os.fsdecode(project.get_config().get((b"remote", b"origin"), b"url"))
    raise UsageError(
        "no repository: there is no git remote `origin` here. Write github:OWNER/REPO or set AGENT_BUS_REPO"
    )


def find_token(server: str) -> str:
    token = next(filter(None, map(variable, SECRETS[:3])), "")
    if not token and shutil.which("gh"):
        host = urlsplit(server).hostname or ""
        # gh keeps a login for each host. A server on this machine stands in for github.com.
        elsewhere = [] if host in ("api.github.com", "localhost", "127.0.0.1", "::1") else ["--hostname", host]
        with suppress(subprocess.SubprocessError):
            argv = ["gh", "auth", "token", *elsewhere]
            output = subprocess.check_output(argv, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=10)
            token = output.decode("utf-8", "replace").strip()
    if not token:
        raise NoAccess("no GitHub token: set AGENT_BUS_GITHUB_TOKEN, GITHUB_TOKEN or GH_TOKEN, or run `gh auth login`")
    if not re.fullmatch("[!-~]+", token):
        raise NoAccess("the GitHub token has a space or an odd character in it")
    return token


def find_phrase() -> str:
    phrase = variable("AGENT_BUS_KEY")
    # Counted as JavaScript counts, so that a phrase which the agents accept works here too.
    if phrase and len(phrase.encode("utf-16-le", "replace")) < 2 * 16:
        raise LeatError("AGENT_BUS_KEY is too short: the phrase needs at least 16 characters")
    return phrase
