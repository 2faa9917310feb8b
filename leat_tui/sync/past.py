"""A bus's commit history, as plain rows that can cross from a child process."""

from collections.abc import Callable, Iterator
from typing import Any

from leat_tui.buses.leat import history
from leat_tui.buses.leat.audit import Auditor
from leat_tui.buses.leat.bus import LeatBus
from leat_tui.buses.leat.mirror import MirrorDamaged
from leat_tui.buses.leat.worktree import WorktreeBus
from leat_tui.buses.protocol import Progress
from leat_tui.model import clock
from leat_tui.model.record import as_json
from leat_tui.sync.session import Session

Rows = Iterator[dict[str, Any]]


def _walk(session: Session, progress: Progress, rows: Callable[[Iterator[history.Step]], Rows], lane: str = "") -> Rows:
    session.dialect.require("history")
    bus = session.bus
    assert isinstance(bus, LeatBus | WorktreeBus)

    def attempt() -> list[dict[str, Any]]:
        with bus.history(progress) as (read, tip):
            return list(rows(history.steps(read, tip, progress, lane)))

    try:
        yield from attempt()
    except MirrorDamaged:
        yield from attempt()


def audit(session: Session, progress: Progress) -> Rows:
    def findings(steps: Iterator[history.Step]) -> Rows:
        auditor = Auditor()
        return (finding._asdict() for step in steps for finding in auditor.examine(step))

    return _walk(session, progress, findings)


def lane_history(session: Session, lane: str, progress: Progress) -> Rows:
    def records(steps: Iterator[history.Step]) -> Rows:
        for record, commit, present in history.arrivals(steps):
            yield as_json(record) | {
                "commit": commit.sha,
                "commit_author": commit.author,
                "commit_time": clock.stamp(commit.time),
                "removed": not present,
            }

    return _walk(session, progress, records, lane)
