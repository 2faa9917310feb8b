"""Finding, and if need be creating, the issue that is the bus."""

import time
from collections.abc import Callable
from typing import TypeVar

from leat_tui.buses.address import Address
from leat_tui.buses.github.api import PAGE, Api, Gone, NotFound
from leat_tui.buses.protocol import BusContext, Notes
from leat_tui.errors import NoAccess

Result = TypeVar("Result")
TITLE = "agent-bus"
_DESCRIPTION = (
    "Agents exchange messages in this issue's comments. "
    "A comment without a `from:` and `to:` header is ignored, so people may write here too."
)


class NoIssue(NoAccess):
    pass


def known_issue(address: Address, notes: Notes) -> int:
    """0 until it has been found. Once the bus has moved, the number that it was named by no longer counts."""
    return int((not notes.get("earlier issues") and address.part) or notes.get("issue") or 0)


class Issues:
    """The issue that is written to, and those that the bus has moved from, which are still read."""

    def __init__(self, api: Api, context: BusContext) -> None:
        self._api, self._context, self._notes = api, context, context.notes
        self._repository = context.address.location
        self.notices: list[str] = []

    def path(self, number: int) -> str:
        return f"/repos/{self._repository}/issues/{number}"

    def earlier(self) -> list[int]:
        return list(self._notes.get("earlier issues", []))

    def current(self, create: bool = False) -> int:
        return known_issue(self._context.address, self._notes) or self._find(create)

    def use(self, work: Callable[[int], Result], create: bool = False) -> Result:
        """Call `work` with the current issue. If that was deleted, find the bus again as a new agent would."""
        number = self.current(create)
        try:
            try:
                return work(number)
            except Gone as gone:
                if self._context.address.part:
                    raise NoAccess(f"{gone}. `leat-tui move` goes on in a new one") from None
                deleted, number = number, self._find(create, without=number)
            self.notices.append(
                f"issue #{deleted} was deleted, and the bus is now #{number}. "
                f"Set AGENT_BUS_ISSUE={number} for any agent that still looks for the old one"
            )
            return work(number)
        except NotFound:
            raise NoAccess(
                f"issue #{number} of {self._repository} was not found, or the token can't see it. "
                f"To use another, write github:{self._repository}#N"
            ) from None

    def open_new(self, preface: str = "") -> int:
        fields = {"title": TITLE, "body": preface + _DESCRIPTION}
        number: int = self._api.one("POST", f"/repos/{self._repository}/issues", fields, "number")["number"]
        return number

    def switch(self, old: int, new: int) -> None:
        # In this order, a bus that was named by number has an issue at each step.
        self._notes.set("issue", old)
        self._notes.set("earlier issues", [*self.earlier(), old])
        self._notes.set("issue", new)

    def _find(self, create: bool, without: int = 0) -> int:
        # One that we made counts even while the list lacks it.
        made = [number for number in self._notes.get("issues made", []) if number != without]
        numbers = self._titled(without) + made
        if not numbers:
            if not create:
                lack = f"issue #{without} is gone, and " if without else ""
                raise NoIssue(
                    f"{lack}{self._repository} has no issue titled {TITLE}: `init` or the first message creates it"
                )
            numbers = [self.open_new()]
            self._notes.set("issues made", numbers)
            # Someone else may have made one at the same moment. The list lags, and the lowest number wins.
            for _ in range(3):
                time.sleep(min(1, self._context.config.timeout / 15))
                numbers += self._titled(without)
        self._notes.set("issue", min(numbers))
        self._notes.set("issues made", [])
        return min(numbers)

    def _titled(self, without: int) -> list[int]:
        try:
            return [
                issue["number"]
                for page in self._api.pages(f"/repos/{self._repository}/issues?state=all&per_page={PAGE}")
                for issue in page
                if issue.get("title") == TITLE and "pull_request" not in issue and issue["number"] != without
            ]
        except NotFound:
            raise NoAccess(f"the repository {self._repository} was not found, or the token can't see it") from None
