"""What both kinds of leat bus share: the commit history, and the names that agents can answer."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from leat_tui.buses.leat.history import Step, arrivals, steps
from leat_tui.buses.leat.mirror import MirrorDamaged
from leat_tui.buses.leat.objects import Read
from leat_tui.buses.protocol import Bus, Progress
from leat_tui.model import clock
from leat_tui.model.record import as_json

Rows = list[dict[str, Any]]


class GitBus(Bus):
    @abstractmethod
    def history(self, progress: Progress) -> AbstractContextManager[tuple[Read, str | None]]:
        """A reader of every commit of the branch, and its tip."""

    def audit(self, progress: Progress) -> Rows:
        from leat_tui.buses.leat.audit import Auditor

        def findings(changes: Iterator[Step]) -> Rows:
            auditor = Auditor()
            return [finding._asdict() for step in changes for finding in auditor.examine(step)]

        return self._walk(findings, progress)

    def lane_history(self, lane: str, progress: Progress) -> Rows:
        def records(changes: Iterator[Step]) -> Rows:
            return [
                as_json(record)
                | {
                    "commit": commit.sha,
                    "commit_author": commit.author,
                    "commit_time": clock.stamp(commit.time),
                    "removed": not present,
                }
                for record, commit, present in arrivals(changes)
            ]

        return self._walk(records, progress, lane)

    def _walk(self, rows: Callable[[Iterator[Step]], Rows], progress: Progress, lane: str = "") -> Rows:
        def attempt() -> Rows:
            with self.history(progress) as (read, tip):
                return rows(steps(read, tip, progress, lane))

        try:
            return attempt()
        except MirrorDamaged:
            return attempt()

    def cautions(self, names: Sequence[str]) -> list[str]:
        return [
            f"mcp-dispatch agents can't answer {name}: use lower case, up to 64 long, with no -NUMBER at the end"
            for name in names
            if name != name.lower() or len(name) > 64 or re.search(r"-\d+$", name)
        ]
