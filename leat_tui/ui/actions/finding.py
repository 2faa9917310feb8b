"""Searching, jumping to a time, and exporting."""

import os
from pathlib import Path

from leat_tui.desk.feeds import START, Feed, at_time
from leat_tui.desk.views import ALL, Link, View
from leat_tui.errors import LeatError
from leat_tui.model.when import parse_when
from leat_tui.render.export import export_lines, write_export
from leat_tui.ui.actions.choosing import prompt
from leat_tui.ui.background import Latest
from leat_tui.ui.content.field import Field
from leat_tui.ui.content.timeline_page import TimelinePage
from leat_tui.ui.content.titles import title_of
from leat_tui.ui.window import Window


def _confined_to(view: View) -> View:
    """An empty search of what `view` shows."""
    within = {"conversation": view.subject, "lane": "~" + view.subject}.get(view.kind, "")
    return View("search", view.bus if within or view.kind == "all" else "", "", within)


def search(window: Window) -> None:
    pane = window.panes.current
    if pane.view.kind != "search":
        pane.open(_confined_to(pane.view))
    window.composer.searching = Field(pane.view.subject)
    window.set_mode("search")
    window.navigated()


def search_key(window: Window, key: str, text: str) -> None:
    pane, query = window.panes.current, window.composer.searching
    view = pane.view
    if key in ("escape", "ctrl+c") or (key == "enter" and not query.text.strip()):
        window.set_mode("view")
        pane.retrace(-1) if pane.behind else pane.open(ALL, instead=True)
    elif key == "enter":
        window.set_mode("view")
        if isinstance(pane.page, TimelinePage):
            pane.page.select_newest()
    elif key in ("up", "down", "pageup", "pagedown"):
        window.act(key.replace("page", "page_"))
    else:
        if key == "tab":
            view = View("search") if view.bus else _confined_to(pane.behind[-1].view if pane.behind else ALL)
        query.insert(text) if text else query.press(key)
        if (view := view._replace(subject=query.text)) != pane.view:
            pane.open(view, instead=True)
        pane.redraw()
        window.composer.address.redraw()
        return
    window.navigated()


def save_search(window: Window) -> None:
    view = window.panes.current.view
    if view.kind != "search" or not view.subject.strip():
        raise LeatError(f"search first, with {window.keys.label('search')}")

    def chosen(title: str) -> None:
        saved = {"query": view.subject, "bus": view.bus, "within": view.within}
        window.hub.remember("searches", lambda searches: searches.update({title or view.subject: dict(saved)}))
        window.navigated()

    prompt(window, "Save this search as", chosen, view.subject)


def go_to(window: Window) -> None:
    pane = window.panes.current
    if pane.view.kind in ("digest", "graph", "state"):

        def set_time(text: str) -> None:
            moment = "" if text in ("", "now") else "all" if text == "all" else str(int(parse_when(text, window.utc)))
            window.go(Link(pane.view._replace(subject=moment)))

        title = "Show the state as at" if pane.view.kind == "state" else "Since"
        prompt(window, title, set_time, "14:30, yesterday, 2h, a date" + ", or all" * (pane.view.kind == "graph"))
        return

    def chosen(text: str) -> None:
        for session in window.hub.sessions if text else ():
            if entry := session.index.find(text):
                window.go(Link(ALL), looking=True)
                window.show_entry(session, entry)
                return
        try:
            moment = parse_when(text, window.utc)
        except LeatError as error:
            raise LeatError(f"{error}. No record has that id either") from None
        if not pane.timeline or pane.view.kind == "inbox":
            window.go(Link(ALL))
        _jump(window, moment)

    prompt(window, "Go to", chosen, "14:30, yesterday, 2h, a date, or a record's id")


def _jump(window: Window, moment: float) -> None:
    pane = window.panes.current
    if isinstance(pane.page, TimelinePage):
        pane.page.stop_consuming()
        pane.page.body.go_to(at_time(moment), select=True)
        pane.moved()


def _peak(window: Window, direction: int) -> None:
    page = window.panes.current.page
    if not (isinstance(page, TimelinePage) and page.histogram and (item := page.body.current)):
        return
    bars, feed = page.histogram, page.body.feed
    here = bars.bar_of(item.entry.at)
    if peaks := [bar for bar in bars.peaks()[::direction] if (bar - here) * direction > 0]:
        _jump(window, bars.time_of(peaks[0]))
    elif direction > 0:
        _jump(window, bars.time_of(len(bars.counts)))
    else:
        before = next(feed.backward(at_time(bars.start)), None)
        _jump(window, before.entry.at if before else 0)


def earlier_peak(window: Window) -> None:
    _peak(window, -1)


def later_peak(window: Window) -> None:
    _peak(window, 1)


def export(window: Window) -> None:
    pane = window.panes.current
    if not pane.timeline:
        raise LeatError("only messages can be exported: open a conversation, a thread or a search")
    feed = Feed(pane.timeline.feed.sources) if pane.timeline.feed.sources else pane.timeline.feed
    title = title_of(window.hub, pane.view, window.utc)[0]

    def chosen(text: str) -> None:
        path = Path(os.path.expanduser(text)).absolute()
        lines = export_lines(
            ((item.session, item.entry) for item in feed.forward(START)), title, path.suffix == ".jsonl"
        )
        job = Latest(window.hub.post, window.complain)
        job.start(window.hub.sessions, lambda: write_export(path, lines), lambda _: window.tell(f"Wrote {path}"))

    prompt(window, "Export to a new file, ending in .md or .jsonl", chosen, text="export.md")
