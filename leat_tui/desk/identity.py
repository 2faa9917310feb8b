"""Whether an agent is using a name of mine."""

from typing import NamedTuple

from leat_tui.model import clock
from leat_tui.model.names import DEFAULT_NAME, nick
from leat_tui.sync.session import Session

_RECENT = 7 * clock.DAY


class Clash(NamedTuple):
    name: str
    warning: str
    # An agent is certainly waiting on this name's mail.
    live: bool


def clashes(session: Session) -> list[Clash]:
    found = []
    for name in session.names:
        _, listening = session.index.memo("presence", {}).get(name, (0, False))
        evidence = "it is listening now" if listening else _written_by_another(session, name)
        if evidence:
            warning = f"an agent may be using the name {name} ({evidence}): acting as {name} would take its mail"
            found.append(Clash(name, warning, listening))
    return found


def _written_by_another(session: Session, name: str) -> str:
    # The default name is the human's, so its other messages are taken to be theirs from another machine.
    if name == DEFAULT_NAME or session.outbox.having("queued"):
        return ""
    # mcp-dispatch gives mail for `envoy` to `envoy-4202`.
    sql = "SELECT sender, max(last_at) FROM streams WHERE records AND sender GLOB ? GROUP BY 1 ORDER BY 2 DESC"
    for sender, at in session.index.rows(sql, f"{name}-[0-9]*"):
        if nick(sender) == name and sender not in session.names and clock.now() - at < _RECENT:
            return f"{sender} wrote {clock.ago(at)}"
    sql = "SELECT id, at FROM records WHERE sender = ? ORDER BY n DESC LIMIT 20"
    for record_id, at in session.index.rows(sql, name):
        if clock.now() - at < _RECENT and not session.outbox.wrote(record_id):
            return f"something else wrote as {name} {clock.ago(at)}"
    return ""
