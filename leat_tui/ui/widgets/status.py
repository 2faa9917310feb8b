"""The status line, and above it whatever needs saying: failures, warnings and offers."""

import math
from typing import TYPE_CHECKING

from textual import events
from textual.timer import Timer

from leat_tui.model import clock
from leat_tui.render.lines import Line, spread, width_of, wrap
from leat_tui.render.safe import gist, safe_line
from leat_tui.ui.hub import OpenBus
from leat_tui.ui.widgets.drawn import Drawn

if TYPE_CHECKING:
    from leat_tui.ui.window import Window

_MOST_BANNER_LINES = 5
_REMARK_SECONDS = 3


class StatusBar(Drawn):
    BACKGROUND = "surface"

    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        # The remark passes. The offer stays until it is taken or dismissed.
        self.remark = self.offer = ""
        self._countdown: Timer | None = None
        self._links: list[tuple[int, str]] = []

    def tell(self, remark: str) -> None:
        self.remark = remark
        self.redraw()
        if remark:
            self.set_timer(_REMARK_SECONDS, lambda: self.tell("") if self.remark is remark else None)

    def draw(self) -> list[Line]:
        width = max(20, self.size.width)
        banners = [line for banner in self._banners() for line in wrap(banner, width - 1, 3)[:3]]
        lines = [*banners[:_MOST_BANNER_LINES], self._line(width)]
        if len(lines) != len(self.lines):
            self.styles.height = len(lines)
        return lines

    def _banners(self) -> list[Line]:
        window, banners = self.window, []
        retrying = False
        for bus in window.hub.buses.values():
            status, survey = bus.worker.status, bus.survey
            prefix = f"{safe_line(bus.session.title)}: " if len(window.hub.buses) > 1 else ""
            if status.failure:
                retrying, wait = True, math.ceil(status.retry_at - clock.now())
                retry = f"retry in {clock.span(wait)}" if wait > 0 else "retrying"
                banners.append([(f" ✗ {prefix}{retry} · ", "error+bold"), (gist(status.failure, 600), "error")])
            warnings = [survey.warning] if survey.warning else []
            warnings += [f"{n} comments ignored: {why}" for why, n in survey.ignored.items() if "AGENT_BUS_KEY" in why]
            for clash in () if bus.keeps_name else survey.clashes:
                held = f". Nothing is marked read until you allow it ({window.keys.label('keep_name')})"
                warnings.append(clash.warning + held * clash.live)
            banners += [[(f" ! {prefix}{gist(warning, 400)}", "warning")] for warning in warnings]
        if retrying and not self._countdown and self.is_mounted:
            self._countdown = self.set_interval(1, self.redraw)
        elif self._countdown and not retrying:
            self._countdown.stop()
            self._countdown = None
        return banners + ([[(f" ◆ {self.offer}", "accent+bold")]] if self.offer else [])

    def _line(self, width: int) -> Line:
        window = self.window
        hints = {"help": "help", "palette": "menu", "switcher": "go to"}
        bus = window.current_bus
        left = [(f" {safe_line(self.remark)}", "success+bold")] if self.remark else self._facts(bus) if bus else []
        right: Line = []
        self._links = []
        for action, words in hints.items():
            hint = [(f" {window.keys.label(action)}", "accent"), (f" {words} ", "muted")]
            if not right or width_of([*left, *hint, *right]) < width:
                right = hint + right
                self._links.append((width - width_of(right), action))
        return spread(left, right, width)

    def _facts(self, bus: OpenBus) -> Line:
        window, session, status = self.window, bus.session, bus.worker.status
        buses = window.hub.buses.values()
        title = safe_line(session.title, 40) + (f" +{len(buses) - 1}" if len(buses) > 1 else "")
        facts = [(f"as {', '.join(session.names)}", "text")]
        if progress := next((one.worker.status.progress for one in buses if one.worker.status.progress), ""):
            facts.append((f"{safe_line(progress)}…", "warning"))
        elif status.synced:
            facts.append((f"synced {clock.shown(status.synced, window.utc):%H:%M %Z}", "muted"))
        else:
            facts.append(("not synced" if status.failure else "syncing…", "muted"))
        unsent = [one.status for each in buses for one in each.unsent if one.status != "sent"]
        for kind, style in (("queued", "warning"), ("refused", "error+bold"), ("vanished", "error+bold")):
            if kind in unsent:
                facts.append((f"{unsent.count(kind)} {kind}", style))
        if not unsent:
            facts.append(("outbox 0", "muted"))
        if skipped := sum(one.survey.skipped + sum(one.survey.ignored.values()) for one in buses):
            facts.append((f"{skipped:,} skipped ({window.keys.label('problems')})", "warning"))
        if window.alerts.quiet:
            facts.append(("do not disturb", "warning"))
        return [(f" {title}", "accent+bold"), *(piece for fact in facts for piece in ((" · ", "muted"), fact))]

    def on_click(self, event: events.Click) -> None:
        if not self.window.clicked_outside_dialog():
            return
        if event.y < len(self.lines) - 1:
            self.window.act("digest" if self.offer and event.y == len(self.lines) - 2 else "sync_now")
        else:
            self.window.act(next((action for start, action in self._links if event.x >= start), "problems"))
