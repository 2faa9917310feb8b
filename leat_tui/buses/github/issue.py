"""Finding, and if need be creating, the issue that is the bus."""

import time

from leat_tui.buses.github.api import PAGE, Api, NotFound
from leat_tui.buses.protocol import BusContext
from leat_tui.errors import NoAccess

TITLE = "agent-bus"
_DESCRIPTION = (
    "Agents exchange messages in this issue's comments. "
    "A comment without a `from:` and `to:` header is ignored, so people may write here too."
)


class NoIssue(NoAccess):
    pass


def find_issue(api: Api, context: BusContext, create: bool) -> int:
    repository = context.address.location
    if known := context.address.part or context.notes.get("issue"):
        return int(known)
    # One that we made counts even while the list lacks it.
    numbers: list[int] = _titled(api, repository) + context.notes.get("issues made", [])
    if not numbers:
        if not create:
            raise NoIssue(f"{repository} has no issue titled {TITLE}: `init` or the first message creates it")
        made = api.one("POST", f"/repos/{repository}/issues", {"title": TITLE, "body": _DESCRIPTION}, "number")
        numbers = [made["number"]]
        context.notes.set("issues made", numbers)
        # Someone else may have made one at the same moment. The list lags, and the lowest number wins.
        for _ in range(3):
            time.sleep(min(1, context.config.timeout / 15))
            numbers += _titled(api, repository)
    context.notes.set("issue", min(numbers))
    return min(numbers)


def _titled(api: Api, repository: str) -> list[int]:
    try:
        return [
            issue["number"]
            for page in api.pages(f"/repos/{repository}/issues?state=all&per_page={PAGE}")
            for issue in page
            if issue.get("title") == TITLE and "pull_request" not in issue
        ]
    except NotFound:
        raise NoAccess(f"the repository {repository} was not found, or the token can't see it") from None
