"""The one screen: it holds the widgets together, and passes keys to the right one."""

import os
from typing import TYPE_CHECKING, Literal

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from leat_tui.desk.alerts import Alert
from leat_tui.desk.views import Link
from leat_tui.errors import LeatError, cause
from leat_tui.model import clock
from leat_tui.render.palette import Palette
from leat_tui.render.safe import safe
from leat_tui.settings.keymap import build_keymap
from leat_tui.settings.themes import builtin_dark, load_theme
from leat_tui.store.index import Entry
from leat_tui.sync.locate import Setup
from leat_tui.sync.session import Session
from leat_tui.ui.alerts import Alerts
from leat_tui.ui.content.letter import Letter, letter_in, reply_to
from leat_tui.ui.content.timeline_page import TimelinePage
from leat_tui.ui.hub import Hub, OpenBus
from leat_tui.ui.keys import Keys
from leat_tui.ui.layout import Box
from leat_tui.ui.presence import Presence
from leat_tui.ui.widgets.composer import Composer
from leat_tui.ui.widgets.dialog import Dialog
from leat_tui.ui.widgets.drawn import Drawn
from leat_tui.ui.widgets.panes import Panes
from leat_tui.ui.widgets.sidebar import Sidebar
from leat_tui.ui.widgets.status import StatusBar

if TYPE_CHECKING:
    from leat_tui.ui.app import LeatApp

Mode = Literal["view", "sidebar", "composer", "search"]


class Window(Screen[None]):
    AUTO_FOCUS = ""

    def __init__(self, app: "LeatApp", setup: Setup, sessions: list[Session], names: tuple[str, ...]) -> None:
        super().__init__()
        self.leat, self.names = app, names
        self.mode: Mode = "view"
        self.started = False
        # Each undoes one "done" or "snooze": (bus, item, what it was).
        self.undoable: list[tuple[OpenBus, int, str]] = []
        self.hub = Hub(setup, self, app.post)
        actions, problems = build_keymap(setup.config.keys, setup.home)
        self.keys = Keys(actions)
        setup.notices += problems
        try:
            name = "terminal" if "NO_COLOR" in os.environ else self.setting("theme")
            self.palette = Palette(load_theme(setup.home, name))
        except LeatError as error:
            setup.notices.append(str(error))
            self.palette = Palette(builtin_dark(setup.home))
        for session in sessions:
            self.hub.open(session)
        self.presence, self.alerts = Presence(self), Alerts(self)
        self.panes = Panes(self, setup.remembered["layouts"].get(self._layout_name, {}))
        self.sidebar, self.composer, self.status, self.dialog = (
            Sidebar(self),
            Composer(self),
            StatusBar(self),
            Dialog(self),
        )
        self._aimed_for: object = None
        self._waking: float | None = None

    def compose(self) -> ComposeResult:
        self.sidebar.fit_to(self.app.size.width)
        for pane in self.panes.order:
            # A worker's answer would have nowhere to go yet, so the other views wait for `start`.
            if pane.view.kind in ("all", "conversation", "lane"):
                pane.page.update()
        # Drawn for the space that they are about to get, so that the very first frame has the messages.
        columns, rows = self.app.size
        self.panes.arrange_panes(Box(0, 0, columns - self.sidebar.columns, rows - 3))
        self.sidebar.rebuild()
        yield self.status
        yield Widget(self.sidebar, Widget(self.panes, self.composer, id="column"), id="row")
        yield self.dialog

    def setting(self, name: str) -> str:
        """A choice made on screen holds until that setting is changed in config.toml."""
        configured, chosen = getattr(self.hub.config, name), self.hub.remembered["look"].get(name)
        return str(chosen[0] if isinstance(chosen, list) and chosen[1:] == [configured] else configured)

    def choose_setting(self, name: str, value: str) -> None:
        self.hub.remember("look", lambda look: look.update({name: [value, getattr(self.hub.config, name)]}))

    @property
    def utc(self) -> bool:
        return self.setting("time") == "utc"

    @property
    def roomy(self) -> bool:
        return self.setting("density") == "roomy"

    @property
    def is_watched(self) -> bool:
        return self.presence.focused and not self.dialog.is_open

    @property
    def current_bus(self) -> OpenBus | None:
        buses = self.hub.buses
        letter = self.composer.letter
        return buses.get(self.panes.current.view.bus) or (letter and letter.bus) or next(iter(buses.values()), None)

    @property
    def _layout_name(self) -> str:
        return " ".join(sorted(f"{session.key}:{session.name}" for session in self.hub.sessions))

    async def start(self) -> None:
        """What can wait until the first screen has been painted."""
        self.started = True
        self.hub.start()
        for pane in self.panes.order:
            pane.page.update()
        self.navigated()
        self.presence.arrive()
        while self.hub.setup.notices:
            self.complain(self.hub.setup.notices.pop(0))
        if not self.hub.buses:
            self.act("buses")
        self.set_interval(clock.MINUTE, self._each_minute)
        await self.composer.ready()

    def _each_minute(self) -> None:
        """Ages and expiries move on, and a crash should not lose the layout."""
        for pane in self.panes.order:
            pane.page.update()
        self.redraw_panes()
        self.save_layout()

    def save_layout(self) -> None:
        name, setting = self._layout_name, self.panes.as_setting()
        if name and self.hub.remembered["layouts"].get(name) != setting:
            self.hub.remember("layouts", lambda layouts: layouts.update({name: setting}))

    def finish(self) -> None:
        self.composer.save()
        self.save_layout()
        if self.started:
            self.presence.note_look()
        self.hub.stop()
        setup, targets = self.hub.setup, [session.target for session in self.hub.sessions]
        if any(map(setup.has_reached, targets)):
            setup.remember_last(targets)

    def on_resize(self) -> None:
        self.sidebar.fit_to(self.size.width)
        self.dialog.redraw()

    def bus_changed(self, session: Session) -> None:
        for pane in self.panes.order:
            if pane.view.bus in ("", session.key) and isinstance(pane.page, TimelinePage):
                pane.page.update()
                pane.redraw()
        self.status.redraw()

    def surveyed(self, alerts: list[Alert]) -> None:
        for pane in self.panes.order:
            if pane.view.kind == "inbox" or not pane.timeline:
                pane.page.update()
        self.redraw_panes()
        self.sidebar.rebuild()
        self.status.redraw()
        self.aim()
        self.dialog.refill()
        self.alerts.add(alerts)
        waking = min(filter(None, (bus.survey.waking for bus in self.hub.buses.values())), default=None)
        if waking and waking != self._waking:
            self.set_timer(max(0.1, waking - clock.now() + 0.1), self.hub.survey_all)
        self._waking = waking

    def redraw_panes(self) -> None:
        for pane in self.panes.order:
            if pane.display:
                pane.redraw()

    def repaint(self) -> None:
        for widget in self.query(Drawn):
            widget.redraw(everything=True)

    def go(self, link: Link, *, looking: bool = False, terms: tuple[str, ...] = ()) -> None:
        """Open a view in the focused pane. Only `looking`, or at a record, it moves no cursor."""
        pane, view = self.panes.current, link.view
        if view.kind in ("digest", "graph") and not view.subject:
            since = self.presence.since if view.kind == "digest" else None
            view = view._replace(subject=str(int(since or clock.now() - clock.DAY)))
        if view.kind in ("digest", "inbox"):
            self.status.offer = ""
        page = pane.open(view, instead=view == pane.view and not (link.record_id or looking))
        if isinstance(page, TimelinePage):
            page.terms = terms or page.terms
            pane.fit_page()
            if link.record_id or looking:
                page.consumes = False
                page.restore({"bus": view.bus, "id": link.record_id, "select": True} if link.record_id else {})
            elif view.kind == "conversation":
                page.open_at_unread()
        self.set_mode("view")
        self.reaim()
        self.navigated()

    def show_entry(self, session: Session, entry: Entry) -> None:
        pane = self.panes.current
        if (timeline := pane.timeline) and (key := timeline.feed.key_of(session, entry)):
            timeline.go_to(key, select=True, lines_above=timeline.height // 3)
            pane.redraw()

    def navigated(self) -> None:
        self.redraw_panes()
        self.aim()
        self.sidebar.rebuild()
        self.status.redraw()

    def aim(self) -> None:
        """Point the composer at the focused pane. It never changes its aim while the user is typing."""
        pane = self.panes.current
        view, timeline = pane.view, pane.timeline
        item = timeline.current if timeline and view.kind in ("inbox", "thread") else None
        subject = None if timeline else getattr(pane.page.body, "value", None)
        wanted = (pane, view, item and item.entry.fingerprint, subject if view.kind == "board" else None)
        if self.mode != "composer" and wanted != self._aimed_for:
            self._aimed_for, letter = wanted, None
            self.composer.save()
            lane = subject.view if view.kind == "board" and isinstance(subject, Link) else view
            if item and not item.outgoing:
                letter = reply_to(self.hub.buses[item.session.key], item.entry, adopt=False)
            elif view.kind == "conversation":
                letter = letter_in(self.hub.buses[view.bus], view.subject)
            elif lane.kind == "lane" and lane.subject not in (bus := self.hub.buses[lane.bus]).session.names:
                letter = Letter(bus, bus.session.name, (lane.subject,)).resumed()
            self.composer.hold(letter)
        self.composer.address.redraw()

    def reaim(self) -> None:
        self._aimed_for = None
        self.aim()

    def drafts_changed(self, bus: OpenBus) -> None:
        """Another window has changed them. Ours may even have been sent, so it is dropped unsaved."""
        if self.composer.letter and self.composer.letter.bus is bus:
            self.composer.letter = None
            self.reaim()

    def set_mode(self, mode: Mode) -> None:
        if mode != self.mode:
            was_writing, self.mode = self.mode == "composer", mode
            self.set_focus(self.composer.editor if mode == "composer" else None)
            self.sidebar.fit_to(self.size.width)
            self.sidebar.redraw()
            self.composer.save()
            self.composer.show()
            # A reply or a forward that was left empty must not keep the composer pointed elsewhere.
            if was_writing and not (self.composer.letter and self.composer.letter.as_saved()):
                self.reaim()

    def write(self, letter: Letter) -> None:
        self.composer.hold(letter)
        self.set_mode("composer")

    def clicked_outside_dialog(self) -> bool:
        """A click beside an open dialog closes it, and does nothing else."""
        self.presence.touch()
        was_open = self.dialog.is_open
        self.dialog.cancel()
        return not was_open

    def act(self, action: str) -> None:
        from leat_tui.ui.actions import perform

        try:
            perform(self, action)
        except (LeatError, OSError) as error:
            self.complain(cause(error))

    def tell(self, remark: str) -> None:
        self.status.tell(remark)

    def complain(self, words: str) -> None:
        if not self.hub.notices or self.hub.notices[-1][1] != words or clock.now() - self.hub.notices[-1][0] > 5:
            self.toast(safe(words[:600]), "", "error")
        self.hub.note(words)

    def toast(self, text: str, title: str, severity: Literal["information", "warning", "error"]) -> None:
        self.app.notify(text, title=title, severity=severity, timeout=8, markup=False)

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(text)
        self.tell("Copied.")

    def to_terminal(self, sequence: str) -> None:
        self.leat.to_terminal(sequence)
