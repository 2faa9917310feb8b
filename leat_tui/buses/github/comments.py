"""Listing an issue's comments, and telling the new ones from those already taken."""

from typing import Any
from urllib.parse import quote

from leat_tui.buses.github.api import PAGE, Api
from leat_tui.model import clock
from leat_tui.model.jsontext import integer, string

RawComment = dict[str, Any]
# Each poll asks again for this many of the newest comments. One conditional request then also shows
# their receipts, and any comment that a lagging list had left out.
_WINDOW = 30


def list_comments(api: Api, issue: str, since: str, etags: dict[str, Any] | None = None) -> list[RawComment]:
    path = f"{issue}/comments?per_page={PAGE}"
    if moment := clock.parse_stamp(since):
        # `since` means "after", and times are whole seconds: a comment in the same second must still come.
        path += f"&since={quote(clock.stamp(moment - 1))}"
    found = {integer(one.get("id")): one for page in api.pages(path, etags) for one in page}
    return [found[number] for number in sorted(filter(None, found))]


def poll(
    api: Api, issue: str, old: dict[str, Any], thorough: bool
) -> tuple[list[tuple[RawComment, bool]], dict[str, Any]]:
    """Comments, each with whether it is new, and what to pass as `old` next time. Its `count` is all those taken."""
    # Comments up to `floor` have all been taken. `recent` has the time of each one taken since.
    floor, recent = old.get("floor", 0), dict(old.get("recent", []))
    # An older version kept no count, so list them all once.
    is_whole = thorough or "count" not in old
    etags = {} if is_whole else dict(old["etags"])
    listed = list_comments(api, issue, "" if is_whole else old["since"], etags)
    found = [(one, one["id"] > floor and one["id"] not in recent) for one in listed]
    new = {one["id"]: _time_of(one) for one, is_new in found if is_new}
    recent |= new
    numbers = sorted(recent)
    floor = max([floor, *numbers[:-_WINDOW]])
    window = [[number, recent[number]] for number in numbers[-_WINDOW:]]
    since = min((time for _, time in window), default="") if floor else ""
    return found, {
        "floor": floor,
        "recent": window,
        "since": since,
        "etags": etags if since == old.get("since", "") else {},
        "count": len(listed) if is_whole else old["count"] + len(new),
    }


def _time_of(comment: RawComment) -> str:
    """An edit moves `updated_at`, and a comment that the list left out may be older than that."""
    return string(comment.get("created_at") or comment.get("updated_at"))
