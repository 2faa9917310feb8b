"""Sending for a caller that waits for the outcome: a command, or the Python API."""

import time
from collections.abc import Sequence
from contextlib import suppress

from leat_tui.buses.protocol import OverBudget
from leat_tui.desk.inbox import Inbox
from leat_tui.errors import BusError, Contended, LeatError, Queued, Refused, Unreachable, cause
from leat_tui.model.draft import Draft, Outgoing
from leat_tui.sync.session import Session

PATIENCE = 30
_QUICK_PULL_BYTES = 20_000_000


def judge_plain_dms(session: Session, inbox: Inbox, numbers: Sequence[int], drafts: Sequence[Draft]) -> None:
    """Note what each plain DM clears now, while it is known which items were open when it was written."""
    for number, draft in zip(numbers, drafts, strict=True):
        if draft.to and draft.type == "message" and not draft.reply_to:
            # Only a message that stands alone can be an answer: not a broadcast, nor the envoy's report.
            session.outbox.set_answers(number, inbox.only_item_from(draft.to) if len(drafts) == 1 else 0)


def send_now(session: Session, drafts: Sequence[Draft], answers: int | None = None) -> list[Outgoing]:
    """Returns once all are on the bus. After `Queued` they go out later; after any other error none will."""
    numbers = session.queue(drafts, answers)
    failure: LeatError | None = None
    try:
        if session.index.complete:
            with suppress(Contended, OverBudget):
                session.pull(wait=2, budget=_QUICK_PULL_BYTES)
            judge_plain_dms(session, Inbox(session), numbers, drafts)
        _flush(session, numbers)
    except LeatError as error:
        failure = error
    except KeyboardInterrupt:
        failure = Unreachable("interrupted")
    except Exception as error:  # Even after a bug, a failure must not leave the message to go out by itself.
        failure = LeatError(cause(error) if isinstance(error, OSError) else f"unexpected {error!r}")
        failure.__cause__ = error
    try:
        return _outcome(session, numbers, failure)
    except (BusError, Queued):
        raise
    except LeatError as error:
        if error is failure:
            raise
        # The store itself has failed, so they can't be withdrawn either.
        raise Queued(f"queued, and may not be on the bus yet: {failure or error}") from None


def _flush(session: Session, numbers: list[int]) -> None:
    deadline = time.monotonic() + PATIENCE
    try:
        session.flush(PATIENCE)
    except Unreachable as error:
        in_doubt = any(one.claim is not None for one in session.outbox.numbered(numbers))
        if not in_doubt or isinstance(error, Contended) or error.retry_after:
            raise
        # The answer was lost, and one more look may settle it.
        session.flush(max(0, deadline - time.monotonic()))


def _outcome(session: Session, numbers: list[int], failure: LeatError | None) -> list[Outgoing]:
    mine = session.outbox.numbered(numbers)
    unsent = [one for one in mine if one.status in ("queued", "refused")]
    if len(mine) < len(numbers):
        raise Refused("the message was discarded in another window before it was sent")
    if not unsent:
        return mine
    refusal = next((Refused(f"the bus refused the message: {one.error}") for one in unsent if one.error), None)
    hopeless = refusal or not isinstance(failure, Unreachable)
    if hopeless and session.outbox.withdraw(*(one.number for one in unsent)):
        error = refusal or failure or Refused("the message was not sent")
        if sent := [one.draft.to or "#" + one.draft.chan for one in mine if one not in unsent]:
            raise Refused(f"{error}. It did reach {', '.join(sent)}")
        raise error
    raise Queued(f"queued, but not yet on the bus: {failure or refusal}. `leat-tui sync` will send it")
