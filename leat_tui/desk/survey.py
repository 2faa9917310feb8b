"""The facts about one bus that the sidebar, the status line and the alerts are drawn from."""

from dataclasses import dataclass, field

from leat_tui.desk.identity import Clash, clashes
from leat_tui.desk.inbox import Inbox, InboxItem, next_waking
from leat_tui.desk.listing import MY_DMS, Tally, by_section, conversation_tally, lane_tally
from leat_tui.desk.reading import UnreadCounter
from leat_tui.sync.session import Session


@dataclass
class Survey:
    conversations: dict[str, Tally] = field(default_factory=dict)
    authors: dict[str, Tally] = field(default_factory=dict)
    sections: dict[str, dict[str, list[Tally]]] = field(default_factory=lambda: by_section(()))
    unread: int = 0
    inbox: list[InboxItem] = field(default_factory=list)
    # The inbox and what is snoozed.
    open_items: list[InboxItem] = field(default_factory=list)
    waking: float | None = None
    topics: dict[str, str] = field(default_factory=dict)
    skipped: int = 0
    ignored: dict[str, int] = field(default_factory=dict)
    warning: str = ""
    clashes: list[Clash] = field(default_factory=list)
    # Taken from the whole index, and not from a preview or none.
    complete: bool = False


class Surveyor:
    """Keeps what makes the next survey cheap. For one thread."""

    def __init__(self, session: Session) -> None:
        self._session, self._unread, self._inbox = session, UnreadCounter(session), Inbox(session)
        self._known: dict[str, Tally] = {}

    def take(self) -> Survey:
        session, index = self._session, self._session.index
        survey, memo = Survey(complete=index.complete), index.meta("memo", {})
        unread = {stream.id: count for stream, count in self._unread.count().items()}
        mentioned = self._unread_mentions() if unread else {}
        sql = "SELECT id, conversation, sender, last_at FROM streams WHERE records"
        for stream, conversation, sender, last_at in index.rows(sql):
            if sender not in survey.authors:
                survey.authors[sender] = lane_tally(sender)
            tallies = [survey.authors[sender], *([self._tally(survey, conversation)] if conversation else [])]
            count = unread.get(stream, 0)
            for tally in tallies:
                tally.last_at = max(tally.last_at, last_at)
                tally.unread += count
                tally.mine += count if tallies[-1].section == MY_DMS else mentioned.get(stream, 0)
            survey.unread += count * bool(conversation)
        survey.topics = {"#" + chan: topic for chan, topic in memo.get("topics", {}).items()}
        for conversation in survey.topics:
            self._tally(survey, conversation)
        for name, (seen, _) in memo.get("presence", {}).items():
            survey.authors.setdefault(name, lane_tally(name, seen))
        self._known = survey.conversations
        survey.sections = by_section([*survey.conversations.values(), *survey.authors.values()])
        survey.waking = next_waking(session)
        survey.inbox = self._inbox.items()
        survey.open_items = self._inbox.items(snoozed=True) if survey.waking else survey.inbox
        survey.skipped = sum(index.problem_counts().values())
        survey.ignored, survey.warning = memo.get("ignored", {}), memo.get("warning", "")
        survey.clashes = clashes(session)
        return survey

    def _tally(self, survey: Survey, conversation: str) -> Tally:
        if conversation not in survey.conversations:
            known = self._known.get(conversation) or conversation_tally(conversation, self._session.names)
            survey.conversations[conversation] = Tally(known.subject, known.section, known.family)
        return survey.conversations[conversation]

    def _unread_mentions(self) -> dict[int, int]:
        session = self._session
        seen = {place[1:]: cursor.seen for place, cursor in session.cursors.of(session.names[:1]).items()}
        found: dict[int, int] = {}
        for name in session.names:
            for stream, conversation, lane, sender, mark in session.index.rows(
                "SELECT s.id, s.conversation, s.lane, s.sender, r.mark FROM refs CROSS JOIN records r ON r.n = refs.n "
                "CROSS JOIN streams s ON s.id = r.stream WHERE kind = 'mention' AND target = ? "
                "ORDER BY refs.n DESC LIMIT 1000",
                name,
            ):
                if sender not in session.names and mark > seen.get((conversation, lane), 0):
                    found[stream] = found.get(stream, 0) + 1
        return found
