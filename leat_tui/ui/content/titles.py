"""What each view is called, and what it says when it is empty."""

from contextlib import suppress

from leat_tui.desk.views import View
from leat_tui.model import clock
from leat_tui.model.names import conversation_title
from leat_tui.ui.hub import Hub

_TITLES = {
    "all": "All traffic",
    "inbox": "Inbox",
    "thread": "Thread",
    "digest": "Digest",
    "board": "Team board",
    "graph": "Who talks to whom",
    "state": "State",
    "slot": "Earlier values",
    "audit": "Audit",
    "problems": "Skipped lines and notices",
    "outbox": "Outbox",
}
EMPTY = {
    "all": "No messages yet.",
    "inbox": "✓ Nothing awaits you.",
    "search": "Nothing matches.",
    "digest": "Nothing to report for this period.",
    "state": "No state records.",
    "problems": "Nothing has been skipped.",
    "outbox": "Everything has been sent.",
}


def title_of(hub: Hub, view: View, utc: bool) -> tuple[str, str]:
    """The title, and what follows it quietly. Both are untrusted."""
    bus = hub.buses.get(view.bus)
    names = bus.session.names if bus else ()
    title, detail = _TITLES.get(view.kind, view.subject), ""
    if view.kind == "conversation":
        title, detail = conversation_title(view.subject, names), bus.survey.topics.get(view.subject, "") if bus else ""
    elif view.kind == "lane":
        title = f"{view.subject}'s lanes"
    elif view.kind == "unreceived":
        title = f"Not received by {view.subject}"
    elif view.kind == "history":
        title = f"History of {view.subject}"
    elif view.kind == "search":
        place = view.within[1:] if view.within.startswith("~") else conversation_title(view.within, names)
        title, detail = f"/{view.subject}", f"in {place or 'everything'}"
    elif view.kind in ("digest", "graph", "state"):
        detail = "of all time" if view.kind == "graph" else "now" if view.kind == "state" else "of the last day"
        with suppress(ValueError):
            moment = clock.shown(float(view.subject), utc)
            detail = f"{'as at' if view.kind == 'state' else 'since'} {moment:%a %d %b %H:%M %Z}"
    if bus and len(hub.buses) > 1:
        title = f"{bus.session.title}: {title}"
    return title, detail
