"""One view as opened in a pane."""

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from leat_tui.desk.views import View
from leat_tui.ui.background import Latest
from leat_tui.ui.content.rows import Rows
from leat_tui.ui.content.timeline import Timeline

if TYPE_CHECKING:
    from leat_tui.ui.window import Window


class Page:
    """What a timeline and a report have in common."""

    body: Timeline | Rows

    def __init__(self, window: "Window", view: View, redraw: Callable[[], None]) -> None:
        self.window, self.hub, self.view, self.redraw = window, window.hub, view, redraw
        self.job = Latest(self.hub.post, self._remark_on)
        # Shown in place of content: progress, or what went wrong.
        self.remark = ""
        # Until the user moves here, skipping past unread messages must not mark them read.
        self.cautious = False
        self.opened_at, self.loaded = time.monotonic(), asyncio.Event()
        self._behind = False

    @property
    def busy(self) -> bool:
        return self.job.busy

    def _remark_on(self, words: str) -> None:
        self.remark = words
        self.redraw()

    def _finished(self) -> None:
        self.remark = ""
        self.redraw()
        self.window.aim()
        self.loaded.set()
        if self._behind:
            self._behind = False
            self.update()

    def update(self) -> None:
        raise NotImplementedError

    def resize(self, width: int, height: int) -> None:
        raise NotImplementedError

    def as_setting(self) -> dict[str, Any]:
        return {}

    def take_setting(self, setting: dict[str, Any]) -> None:
        return

    def leave(self) -> None:
        self.job.cancel()
