"""The facts about one bus that the sidebar, the status line and the alerts are drawn from."""

from dataclasses import dataclass, field

from leat_tui.desk.identity import Clash, clashes
from leat_tui.desk.inbox import Inbox, Item, next_waking
from leat_tui.desk.reading import UnreadCounter
from leat_tui.sync.session import Session


@dataclass(slots=True)
class Tally:
    last_at: float = 0
    unread: int = 0
    # How many of the unread are DMs to me or mention me.
    mine: int = 0


@dataclass
class Survey:
    conversations: dict[str, Tally] = field(default_factory=dict)
    authors: dict[str, Tally] = field(default_factory=dict)
    inbox: list[Item] = field(default_factory=list)
    # The inbox and what is snoozed.
    open_items: list[Item] = field(default_factory=list)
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

    def take(self) -> Survey:
        session, index = self._session, self._session.index
        survey, memo = Survey(complete=index.complete), index.meta("memo", {})
        unread = {stream.id: count for stream, count in self._unread.count().items()}
        mentioned = self._unread_mentions() if unread else {}
        names = set(session.names)
        sql = "SELECT id, conversation, sender, last_at FROM streams WHERE records"
        for stream, conversation, sender, last_at in index.rows(sql):
            count = unread.get(stream, 0)
            to_me = count and conversation[:1] == "@" and not names.isdisjoint(conversation[1:].split(","))
            for tallies, key in ((survey.conversations, conversation), (survey.authors, sender)):
                tally = tallies.get(key) or tallies.setdefault(key, Tally())
                tally.last_at = max(tally.last_at, last_at)
                tally.unread += count
                tally.mine += count if to_me else mentioned.get(stream, 0)
        survey.conversations.pop("", None)
        survey.topics = {"#" + chan: topic for chan, topic in memo.get("topics", {}).items()}
        for conversation in survey.topics:
            survey.conversations.setdefault(conversation, Tally())
        for name, (seen, _) in memo.get("presence", {}).items():
            survey.authors.setdefault(name, Tally(seen))
        survey.waking = next_waking(session)
        survey.inbox = self._inbox.items()
        survey.open_items = self._inbox.items(snoozed=True) if survey.waking else survey.inbox
        survey.skipped = sum(index.problem_counts().values())
        survey.ignored, survey.warning = memo.get("ignored", {}), memo.get("warning", "")
        survey.clashes = clashes(session)
        return survey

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
