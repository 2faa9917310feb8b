"""Going on in a new issue, since GitHub closes one to comments at 2,500."""

from contextlib import suppress

from leat_tui.buses.github.api import Api, Gone, NotFound
from leat_tui.buses.github.issue import Issues
from leat_tui.buses.moving import Moved
from leat_tui.buses.protocol import BusContext
from leat_tui.errors import BusError

MOST_COMMENTS = 2500
_WARN_FROM = 2000


def fullness_warning(count: int, number: int) -> str:
    if count < _WARN_FROM:
        return ""
    return (
        f"issue #{number} has {count:,} comments, and GitHub takes no more after {MOST_COMMENTS:,}: "
        "`leat-tui move` goes on in a new issue"
    )


def move_to_new_issue(api: Api, issues: Issues, context: BusContext) -> Moved:
    old, was_locked, cautions = issues.current(), False, []
    with suppress(Gone, NotFound):
        was_locked = bool(api.one("GET", issues.path(old)).get("locked"))
    # GitHub shows the mention in the old issue, even if that takes no more comments.
    new = issues.open_new(f"This continues #{old}. ")
    issues.switch(old, new)
    if was_locked:
        try:
            api.write("PUT", f"{issues.path(new)}/lock")
        except BusError as error:
            cautions.append(f"#{old} was locked against outsiders. Lock #{new} yourself, since that failed: {error}")
    try:
        text = f"This bus goes on in #{new}. Set AGENT_BUS_ISSUE={new}."
        pointer = api.one("POST", f"{issues.path(old)}/comments", {"body": text}, "id")
        context.notes.set("pointers", [*context.notes.get("pointers", []), pointer["id"]])
    except BusError as error:
        cautions.append(f"no pointer to #{new} could be left in #{old}: {error}")
    steps = [
        f"Have each agent `read` what is left for it in #{old} before it changes over.",
        f"Set AGENT_BUS_ISSUE={new} for each agent, and restart its `monitor`. Until then it doesn't hear you.",
        f"On any other machine, open github:{context.address.location}#{new}.",
    ]
    return Moved(context.address._replace(part=str(new)), steps, cautions)
