"""Following what changes with no event from the service: config.toml, and what joined agents are doing."""

from collections.abc import Callable, Collection
from functools import partial

from leat_tui.service.config_file import ConfigFile
from leat_tui.ui.background import Failed, RunOnScreen, Serial
from leat_tui.ui.hub import OpenBus

POLL_SECONDS = 1.5


class Poller:
    """Looks on a thread of its own, and disturbs the screen only when something differs."""

    def __init__(
        self,
        config_file: ConfigFile,
        post: RunOnScreen,
        failed: Failed,
        config_changed: Callable[[list[str]], object],
        statuses_changed: Callable[[], object],
    ) -> None:
        self.config_file, self._post, self._failed = config_file, post, failed
        self._config_changed, self._statuses_changed = config_changed, statuses_changed
        self._jobs = Serial("poller", post, self._fail_once)
        self._last_failure = ""

    def poll(self, buses: Collection[OpenBus]) -> None:
        """`buses` are those whose agents' statuses are on screen."""
        if not self._jobs.busy:
            self._jobs.submit(partial(self._look, buses))

    def close(self) -> None:
        self._jobs.close()

    def _fail_once(self, words: str) -> None:
        if words != self._last_failure:
            self._last_failure = words
            self._failed(words)

    def _look(self, buses: Collection[OpenBus]) -> None:
        if (problems := self.config_file.reload()) is not None:
            self._post(partial(self._config_changed, problems))
        for bus in buses:
            statuses = bus.service.steering.statuses() if bus.store.index.file else {}
            if (words := {name: status.words for name, status in statuses.items()}) != bus.statuses:
                self._post(partial(self._take, bus, words))

    def _take(self, bus: OpenBus, words: dict[str, str]) -> None:
        bus.statuses = words
        self._statuses_changed()
