"""Being told when local folders change, so that an idle window costs nothing."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

_WRITES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
]


class Watcher(events.FileSystemEventHandler):
    """A hint only. The worker looks for what this misses, on a network disk or past the kernel's limits."""

    def __init__(self, changed: Callable[[Path], None]) -> None:
        self._changed = changed
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[tuple[Path, int], ObservedWatch] = {}
        # Not tried again while they exist: watchdog 6 leaks descriptors on each failure.
        self._failed: set[tuple[Path, int]] = set()

    def watch(self, folders: Mapping[Path, bool]) -> bool:
        """Follow folders as they come and go. True if one is new, and so may hold changes that we missed."""
        wanted = {}
        for folder, beneath in folders.items():
            with suppress(OSError):
                wanted[folder, folder.stat().st_ino] = beneath
        for key in self._watches.keys() - wanted.keys():
            with suppress(KeyError):
                self._observer.unschedule(self._watches.pop(key))
        before = len(self._watches)
        self._failed &= wanted.keys()
        for key in wanted.keys() - self._watches.keys() - self._failed:
            try:
                watch = self._observer.schedule(self, str(key[0]), recursive=wanted[key], event_filter=_WRITES)
                self._watches[key] = watch
            except OSError:
                self._failed.add(key)
        return len(self._watches) > before

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._changed(Path(os.fsdecode(event.dest_path or event.src_path)))

    def close(self) -> None:
        self._observer.stop()
