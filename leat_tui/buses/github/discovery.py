"""The repository, issue and phrase, found as Agent Bus finds them."""

import re
from pathlib import Path

from leat_tui.buses.address import Address, without_login
from leat_tui.buses.environment import project_root, variable
from leat_tui.buses.github.hosts import api_server, require_same_host
from leat_tui.errors import LeatError, UsageError

_REPO = r"([A-Za-z0-9_][\w.-]*/(?!\.\.?(?:$|[/#]))[\w.-]+?)"
_ISSUE_URL = re.compile(rf"https?://([^/]+)/{_REPO}/(?:issues|pull)/(\d+)(?:[/#?].*)?", re.ASCII)
_NAMED = re.compile(rf"(?:[^#]*[/:])??{_REPO}(?:\.git)?/?(?:#(\d+))?", re.ASCII)

# The host in a URL, in `USER@HOST:OWNER/REPO` or in `HOST/OWNER/REPO`.
_HOST = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?(\[[^]]+\]|[^/:@]+)(?=:|/[^/#]+/[^/#])")


def names_github(text: str) -> bool:
    return text.startswith("github:") or bool(_ISSUE_URL.fullmatch(text))


def github_address(text: str, use_global: bool, notices: list[str]) -> Address:
    text = text.removeprefix("github:")
    server = api_server()
    if not text or text.startswith("#"):
        text = _default_repository(use_global, notices) + text
    if url := _ISSUE_URL.fullmatch(text):
        repository, issue = url[2], url[3]
    elif named := _NAMED.fullmatch(text):
        repository, issue = named[1], named[2] or variable("AGENT_BUS_ISSUE")
    else:
        raise UsageError(f"{without_login(text)!r} is not a GitHub repository: write github:OWNER/REPO")
    if issue and not re.fullmatch("[1-9][0-9]{0,17}", issue):
        raise UsageError(f"{issue!r} is not an issue or pull request number (from the bus or AGENT_BUS_ISSUE)")
    if place := _HOST.match(text):
        is_web = text.startswith(("http://", "https://"))
        require_same_host(place[1].strip("[]"), server, by_ssh=not is_web and ":" in text)
    return Address("github", repository, issue, server=server)


def _default_repository(use_global: bool, notices: list[str]) -> str:
    if named := variable("AGENT_BUS_REPO"):
        return named
    if use_global or variable("AGENT_BUS_GLOBAL"):
        if not (shared := variable("AGENT_BUS_GLOBAL_REPO")):
            raise UsageError("--global on GitHub needs AGENT_BUS_GLOBAL_REPO=OWNER/REPO")
        notices.append(f"the global bus {without_login(shared)} is shared: whoever can comment can forge messages")
        return shared
    from leat_tui.buses.leat.gitsettings import GitSettings

    if root := project_root(Path.cwd()):
        settings = GitSettings(str(root))
        if origin := settings.values("remote.origin.url"):
            return settings.fetch_url(origin[0])
    raise UsageError(
        "no repository: there is no git remote `origin` here. Write github:OWNER/REPO or set AGENT_BUS_REPO"
    )


def find_phrase() -> str:
    phrase = variable("AGENT_BUS_KEY")
    # Counted as JavaScript counts, so that a phrase which the agents accept works here too.
    if phrase and len(phrase.encode("utf-16-le", "replace")) < 2 * 16:
        raise LeatError("AGENT_BUS_KEY is too short: the phrase needs at least 16 characters")
    return phrase
