"""Whether an agent is using a name of mine."""

from typing import NamedTuple

from leat_tui.model import clock
from leat_tui.model.names import DEFAULT_NAME
from leat_tui.sync.session import Session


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
    sql = "SELECT id, at FROM records WHERE sender = ? ORDER BY n DESC LIMIT 20"
    for record_id, at in session.index.rows(sql, name):
        if clock.now() - at < 7 * clock.DAY and not session.outbox.wrote(record_id):
            return f"something else wrote as {name} {clock.ago(at)}"
    return ""
