"""Taking up a build that was cut short, when its lanes may have changed since."""

from collections.abc import Iterable
from itertools import chain

from leat_tui.store.arrivals import COLUMNS, unpack_details
from leat_tui.store.busstore import BusStore
from leat_tui.store.lanereader import LaneReader
from leat_tui.store.ledger import RESERVED, Ledger, save_ledgers
from leat_tui.store.spool import SpooledLane

_FIRST_LOOK, _RUN = 4096, 500
_FINGERPRINT = list(COLUMNS).index("fingerprint")


def mark_what_is_new(store: BusStore, lanes: Iterable[SpooledLane]) -> None:
    """Marks are reserved by place, and a compaction moves new records to old places. So these get theirs first."""
    reserved = store.state.get(RESERVED, {})
    for lane in lanes:
        if lane.change.path in reserved:
            ledger = Ledger(store.state, lane.change.path)
            new = _after_last_known(store, lane, ledger)
            ledger.expect(len(new))
            ledger.marks(new, [0] * len(new))
            save_ledgers(store.state, [ledger])


def _after_last_known(store: BusStore, lane: SpooledLane, ledger: Ledger) -> list[bytes]:
    size = _FIRST_LOOK
    while True:
        arrivals = chain.from_iterable(LaneReader(store.dialect, lane.tail(size), None).runs(_RUN))
        rows = (unpack_details(details)[-1][0] for *_, details in arrivals)
        digests = [row[_FINGERPRINT].to_bytes(8, signed=True) for row in rows]
        known = ledger.known_among(digests)
        if known or size >= lane.size:
            return digests[max((at + 1 for at, digest in enumerate(digests) if digest in known), default=0) :]
        size *= 8
