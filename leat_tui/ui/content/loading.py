"""Getting a view's content: at once when an index has it, and otherwise from a worker."""

from array import array
from collections.abc import Callable, Sequence

from leat_tui.desk.feeds import Feed, Filtered, Key, Listed, Ranked
from leat_tui.desk.search import search
from leat_tui.desk.threads import thread
from leat_tui.desk.views import View
from leat_tui.model.draft import Outgoing
from leat_tui.model.query import parse_query
from leat_tui.sync.session import Session
from leat_tui.ui.hub import Hub, OpenBus


def buses_of(hub: Hub, view: View) -> list[OpenBus]:
    return [bus for key, bus in hub.buses.items() if view.bus in ("", key)]


def ready_feed(hub: Hub, view: View) -> Feed | None:
    """None for a view that needs `slow_feed`."""
    buses = buses_of(hub, view)
    if view.kind == "inbox":
        ranking: list[tuple[Key, Session, int]] = [
            ((item.calm, item.since, place, item.n), bus.session, item.n)
            for place, bus in enumerate(buses)
            for item in bus.survey.inbox
        ]
        return Ranked(sorted(ranking, key=lambda row: row[0]) if len(buses) > 1 else ranking)
    if view.kind == "evidence":
        return Feed([Listed(bus.session, [int(n) for n in view.within.split(",") if n]) for bus in buses])
    if view.kind in ("thread", "search", "unreceived"):
        return None
    conversation, sender = (view.subject if view.kind == kind else "" for kind in ("conversation", "lane"))
    return Feed([Filtered(bus.session, conversation, sender) for bus in buses])


def slow_feed(view: View, sessions: Sequence[Session], utc: bool, earlier: Feed | None) -> Callable[[], Feed]:
    """The work of finding the records. With `earlier`, a search looks only at what is new."""

    def find(place: int, session: Session) -> Listed:
        if view.kind == "thread":
            start = session.index.find(view.subject)
            return Listed(session, thread(session, start) if start else [])
        if view.kind == "unreceived":
            from leat_tui.desk.board import unreceived

            return Listed(session, sorted(unreceived(session, view.subject).get(view.subject, ())))
        query = parse_query(view.subject, utc)
        before = earlier.sources[place] if earlier and earlier.sources and not query.unread else None
        known = before if isinstance(before, Searched) and before.file == session.index.file else None
        found = Searched(session, array("l", known.numbers if known else ()))
        if view.subject.strip():
            lane = view.within[1:] if view.within.startswith("~") else ""
            after = max(known.searched_to, *known.numbers[-1:], 0) if known else 0
            found.extend(search(session, query, None if lane else view.within or None, lane, after))
        return found

    return lambda: Feed([find(place, session) for place, session in enumerate(sessions)])


class Searched(Listed):
    def __init__(self, session: Session, numbers: "array[int]") -> None:
        super().__init__(session, numbers)
        self.extend = numbers.extend
        self.file, self.searched_to = session.index.file, session.index.last_n


def unsent_in(hub: Hub, view: View, feed: Feed) -> list[tuple[Session, Outgoing]]:
    def belongs(session: Session, one: Outgoing) -> bool:
        draft = one.draft
        if one.record_id and one.status == "sent" and session.index.find(one.record_id):
            return False
        if view.kind == "thread":
            parent = session.index.find(draft.reply_to) if draft.reply_to else None
            return bool(parent and feed.sources and feed.sources[0].count(parent.n, parent.n + 1))
        subject = {"all": "", "conversation": draft.conversation, "lane": draft.sender}.get(view.kind)
        return subject == view.subject

    return [(bus.session, one) for bus in buses_of(hub, view) for one in bus.unsent[-200:] if belongs(bus.session, one)]
