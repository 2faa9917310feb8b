"""An Agent Bus in a GitHub issue."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

from leat_tui.buses.github import wire
from leat_tui.buses.github.api import PAGE, Api, NotFound, RateLimited
from leat_tui.buses.github.discovery import find_phrase
from leat_tui.buses.github.issue import find_issue
from leat_tui.buses.github.seal import Ignored, Seal, read_comment
from leat_tui.buses.protocol import Bus, BusContext, BusFacts, Journal, LaneChange, Pull, Receipt, Request
from leat_tui.errors import Contended, NoAccess, Refused, Unreachable
from leat_tui.model import clock
from leat_tui.model.draft import Outgoing
from leat_tui.model.jsontext import integer, string, whole

# Each poll asks again for this many of the newest comments. One conditional request then also shows
# their receipts, and any comment that a lagging list had left out.
_WINDOW = 30


class GitHubBus(Bus):
    def __init__(self, context: BusContext) -> None:
        self._context = context
        self._repository = context.address.location
        self._api = Api(context)
        self._warning: str | None = None

    @cached_property
    def _seal(self) -> Seal | None:
        phrase = find_phrase()
        return Seal(phrase, self._repository) if phrase else None

    @property
    def poll_seconds(self) -> float:
        return self._context.config.github_poll

    @contextmanager
    def _issue(self, create: bool = False) -> Iterator[str]:
        number = find_issue(self._api, self._context, create)
        try:
            yield f"/repos/{self._repository}/issues/{number}"
        except NotFound:
            raise NoAccess(
                f"issue #{number} of {self._repository} was not found, or the token can't see it. "
                f"To use another, write github:{self._repository}#N"
            ) from None

    def _comments(self, issue: str, since: str, etags: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        path = f"{issue}/comments?per_page={PAGE}"
        if moment := clock.parse_stamp(since):
            # `since` means "after", and times are whole seconds: a comment in the same second must still come.
            path += f"&since={quote(clock.stamp(moment - 1))}"
        found = {integer(one.get("id")): one for page in self._api.pages(path, etags) for one in page}
        return [found[number] for number in sorted(filter(None, found))]

    def pull(self, request: Request) -> Pull:
        key = self._seal.check if self._seal else ""
        afresh = request.memo.get("key", key) != key
        old = {} if afresh else request.memo
        # Comments up to `floor` have all been taken. `recent` has the time of each one taken since.
        floor, recent = old.get("floor", 0), dict(old.get("recent", []))
        etags = {} if request.thorough else dict(old.get("etags", {}))
        if not old:
            request.progress("fetching comments")
        with self._issue() as issue:
            comments = self._comments(issue, "" if request.thorough else old.get("since", ""), etags)
            if self._warning is None:
                self._warning = self._forgery_warning(issue)
        pull = Pull(
            {"key": key},
            BusFacts(ignored={} if afresh else dict(request.facts.ignored), warning=self._warning),
            afresh=afresh,
        )
        lanes: dict[str, list[str]] = {}
        for comment in comments:
            is_new = comment["id"] > floor and comment["id"] not in recent
            if is_new:
                recent[comment["id"]] = _time_of(comment)
            self._take(comment, is_new, pull, lanes)
        pull.changes = [LaneChange(path, "".join(lines).encode(), False) for path, lines in lanes.items()]
        numbers = sorted(recent)
        floor = max([floor, *numbers[:-_WINDOW]])
        window = [[number, recent[number]] for number in numbers[-_WINDOW:]]
        since = min((recent[number] for number in numbers[-_WINDOW:]), default="") if floor else ""
        if since != old.get("since", "") and etags:
            etags = {}
        pull.memo |= {"floor": floor, "recent": window, "since": since, "etags": etags}
        return pull

    def _take(self, comment: dict[str, Any], is_new: bool, pull: Pull, lanes: dict[str, list[str]]) -> None:
        number, created = comment["id"], string(comment.get("created_at"))
        try:
            message = read_comment(string(comment.get("body")), created, self._seal)
        except Ignored as reason:
            if is_new:
                pull.facts.ignored[str(reason)] = pull.facts.ignored.get(str(reason), 0) + 1
            return
        if (comment.get("reactions") or {}).get("eyes"):
            pull.receipts.append(Receipt(message.sender, message.to, number, number))
        if is_new:
            fields = {"id": number, "ts": created, "from": message.sender, "to": message.to}
            fields |= {"tag": message.tag or None, "sent": message.sent or None, "body": message.body}
            lanes.setdefault(wire.lane_name(message.sender), []).append(json.dumps(fields) + "\n")

    def _forgery_warning(self, issue: str) -> str:
        if not self._seal:
            with suppress(NotFound):
                public = not self._api.one("GET", f"/repos/{self._repository}").get("private")
                if public and not self._api.one("GET", issue).get("locked"):
                    return (
                        f"anyone can forge messages here: {self._repository} is public, "
                        "and the issue is neither locked nor sealed"
                    )
        return ""

    def deliver(self, posts: Sequence[Outgoing], journal: Journal) -> None:
        """One post is in flight at a time, known by its exact text above the newest id seen before it."""
        post, notes = posts[0], self._context.notes
        if post.draft.sealed and not self._seal:
            raise NoAccess("a message was queued to be sealed, and waits until AGENT_BUS_KEY is set again")
        with self._issue(create=True) as issue:
            newest, since = notes.get("newest comment", (0, ""))
            comments = self._comments(issue, post.claim["since"] if post.claim else since)
            if post.claim and self._has_landed(post, post.claim, comments, journal):
                return
            for comment in comments[-1:]:
                newest, since = max((newest, since), (comment["id"], string(comment.get("created_at"))))
            # Sealed now and not when queued, or a message that had waited would be taken for a replay.
            if self._seal:
                text = self._seal.close(wire.comment_text(post.draft, clock.stamp(clock.now(), "milliseconds")))
            else:
                text = wire.comment_text(post.draft)
            claim = post.claim or {"above": newest, "since": since, "texts": []}
            claim = {**claim, "texts": sorted({*claim["texts"], _digest(text)})}
            journal.claim([post], [{**claim, "at": clock.now()}])
            try:
                made = self._api.one("POST", f"{issue}/comments", {"body": text}, "id")
            except (NoAccess, RateLimited, Refused):
                journal.release([post])
                raise
            except Unreachable:
                journal.claim([post], [{**claim, "at": clock.now()}])
                raise
            self._landed(post, made, journal)

    def settle(self, post: Outgoing, journal: Journal) -> None:
        with self._issue() as issue:
            if post.claim and not self._has_landed(
                post, post.claim, self._comments(issue, post.claim["since"]), journal
            ):
                journal.release([post._replace(claim=None)])

    def _has_landed(
        self, post: Outgoing, claim: dict[str, Any], comments: list[dict[str, Any]], journal: Journal
    ) -> bool:
        """Whether a post that got no answer landed. The list lags, so its absence counts only after a while."""
        for comment in comments:
            if comment["id"] > claim["above"] and _digest(string(comment.get("body"))) in claim["texts"]:
                self._landed(post, comment, journal)
                return True
        patience = self._context.config.timeout
        if abs(clock.now() - claim["at"]) < patience:
            raise Contended("GitHub gave no answer to a post: looking for it before posting again", patience / 8)
        return False

    def _landed(self, post: Outgoing, comment: dict[str, Any], journal: Journal) -> None:
        self._context.notes.set("newest comment", (comment["id"], string(comment.get("created_at"))))
        journal.landed(post, str(comment["id"]), comment["id"])

    def acknowledge(self, reader: str, sender: str, seqs: Sequence[int]) -> None:
        for number in seqs:
            with suppress(NotFound):  # The comment was deleted.
                path = f"/repos/{self._repository}/issues/comments/{number}/reactions"
                self._api.request("POST", path, {"content": "eyes"})

    def check_writable(self, create: bool = False) -> str:
        with self._issue(create) as issue:
            locked = self._api.one("GET", issue).get("locked")
        facts = [f"issue #{issue.rpartition('/')[2]}", "sealed" if find_phrase() else "not sealed"]
        return ", ".join(facts + (["locked, so only collaborators can post"] if locked else []))

    def close(self) -> None:
        self._api.close()


def _time_of(comment: dict[str, Any]) -> str:
    """An edit moves `updated_at`, and a comment that the list left out may be older than that."""
    return string(comment.get("created_at") or comment.get("updated_at"))


def _digest(text: str) -> str:
    # GitHub may trim a body or change its line ends.
    return hashlib.sha256(whole(text).replace("\r\n", "\n").strip().encode()).hexdigest()
