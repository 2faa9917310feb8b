"""Which new records deserve an alert, and handing one to the user's command."""

import json
import os
import subprocess
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from leat_tui.buses.environment import SECRETS
from leat_tui.desk.search import search
from leat_tui.desk.survey import Survey
from leat_tui.desk.views import View
from leat_tui.errors import LeatError, UsageError, cause
from leat_tui.model.query import parse_query
from leat_tui.model.record import as_json, conversation_of, destination
from leat_tui.store.busstore import BusStore
from leat_tui.store.index import Entry
from leat_tui.store.queries.mine import urgent_from
from leat_tui.system import processes

_MOST_AT_ONCE = 500


class Alert(NamedTuple):
    reason: str
    session: BusStore
    entry: Entry


class AlertDetector:
    """Loading history never alerts: only what arrives after a bus's first sync does."""

    def __init__(self, session: BusStore) -> None:
        self._session = session
        self._file, self._last_n = "", 0

    def begin(self) -> None:
        """Call when a sync has finished. A rebuilt index is history all over again."""
        index = self._session.index
        if index.complete and index.file != self._file:
            self._file, self._last_n = index.file, index.last_n

    def look(self, survey: Survey, up_to: int, searches: Mapping[str, str], muted: Collection[str]) -> list[Alert]:
        """`survey` must cover the records as far as `up_to`."""
        session, after = self._session, self._last_n
        if not self._file or session.index.file != self._file or up_to <= after:
            return []
        self._last_n = up_to
        reasons: dict[int, str] = {}
        for title, query in searches.items():
            with suppress(UsageError):
                found = search(session, parse_query(query, session.config.utc), after_n=after)
                reasons |= dict.fromkeys(found, f"search {title}")
        urgent = urgent_from(session.index, after + 1, -1)
        reasons |= dict.fromkeys(urgent, "urgent") | {item.n: "inbox" for item in survey.inbox if item.n > after}
        return [
            Alert(reasons[entry.n], session, entry)
            for entry in session.index.each(sorted(n for n in reasons if n <= up_to)[-_MOST_AT_ONCE:])
            if entry.record.sender not in session.names
            and View("conversation", session.key, conversation_of(entry.record)).key not in muted
            and View("lane", session.key, entry.record.sender).key not in muted
        ]


def leading(burst: Sequence[Alert]) -> Alert:
    """The one that stands for a burst: the newest of the most urgent."""
    return max(reversed(burst), key=lambda alert: (alert.entry.record.priority == "urgent", alert.reason == "inbox"))


def alert_json(burst: Sequence[Alert]) -> dict[str, Any]:
    alert = leading(burst)
    record = alert.entry.record
    summary = {"reason": alert.reason, "count": len(burst), "bus": alert.session.title, "id": record.id}
    about = {"from": record.sender, "to": destination(record), "text": record.text}
    return summary | about | {"records": [as_json(one.entry.record) for one in burst]}


def run_alert_command(command: Sequence[str], burst: Sequence[Alert], timeout: float) -> None:
    """Bus text reaches the command only on its standard input."""
    environment = {name: value for name, value in os.environ.items() if name not in SECRETS}
    argv = [os.path.expanduser(command[0]), *command[1:]]
    try:
        with tempfile.TemporaryFile() as errors:
            feed = json.dumps(alert_json(burst)).encode() + b"\n"
            done = processes.run(argv, timeout, feed, stdout=subprocess.DEVNULL, stderr=errors, env=environment)
            if done.returncode:
                errors.seek(0)
                words = errors.read(300).decode("utf-8", "replace").strip()
                raise LeatError(f"the alert command {command[0]} failed with status {done.returncode}. {words}")
    except subprocess.TimeoutExpired:
        raise LeatError(f"the alert command {command[0]} hung for {timeout:g} s and was stopped") from None
    except OSError as error:
        raise LeatError(f"the alert command can't run: {cause(error)}") from None
