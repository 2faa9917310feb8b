"""Moving a bus to a new place, with its history, cursors and outbox."""

from leat_tui.buses.moving import CONTINUES, Movable, Moved
from leat_tui.errors import UsageError
from leat_tui.sync.session import Session, file_errors


def move_bus(session: Session) -> Moved:
    if not isinstance(bus := session.bus, Movable):
        raise UsageError(f"{session.dialect.title} never fills up, so there is nothing to move")
    with file_errors():
        moved = bus.move()
    if not session.address.usual:
        # The state is filed under the old place's number, and naming the new place must lead to it.
        with Session(session.setup, session.target._replace(address=moved.address)) as signpost:
            signpost.state.set(CONTINUES, session.address.part)
    return moved
