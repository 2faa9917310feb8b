"""A bus's commit history, as plain rows that can cross from a child process."""

from collections.abc import Iterator
from typing import Any

from leat_tui.buses.leat import history
from leat_tui.buses.leat.audit import Auditor
from leat_tui.buses.leat.bus import LeatBus
from leat_tui.buses.leat.worktree import WorktreeBus
from leat_tui.buses.protocol import Progress
from leat_tui.model import clock
from leat_tui.model.record import as_json
from leat_tui.sync.session import Session


def _git_bus(session: Session) -> LeatBus | WorktreeBus:
    session.dialect.require("history")
    assert isinstance(session.bus, LeatBus | WorktreeBus)
    return session.bus


def audit(session: Session, progress: Progress) -> Iterator[dict[str, Any]]:
    with _git_bus(session).history(progress) as (read, tip):
        auditor = Auditor()
        for step in history.steps(read, tip, progress):
            for finding in auditor.examine(step):
                yield finding._asdict()


def lane_history(session: Session, lane: str, progress: Progress) -> Iterator[dict[str, Any]]:
    with _git_bus(session).history(progress) as (read, tip):
        for record, commit, present in history.arrivals(history.steps(read, tip, progress, lane)):
            yield as_json(record) | {
                "commit": commit.sha,
                "commit_author": commit.author,
                "commit_time": clock.stamp(commit.time),
                "removed": not present,
            }
