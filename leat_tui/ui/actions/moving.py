"""Moving within a pane or the sidebar, and arranging panes."""

from collections.abc import Callable

from leat_tui.ui.content.rows import Rows
from leat_tui.ui.content.timeline import Timeline
from leat_tui.ui.content.timeline_page import TimelinePage
from leat_tui.ui.window import Window


def _move(window: Window, how: Callable[[Timeline | Rows], None]) -> None:
    if window.mode == "sidebar":
        how(window.sidebar.rows)
        window.sidebar.redraw()
    else:
        how(window.panes.current.page.body)
        window.panes.current.moved()


def up(window: Window) -> None:
    _move(window, lambda body: body.step(-1))


def down(window: Window) -> None:
    _move(window, lambda body: body.step(1))


def page_up(window: Window) -> None:
    _move(window, lambda body: body.page(-1))


def page_down(window: Window) -> None:
    _move(window, lambda body: body.page(1))


def left(window: Window) -> None:
    _move(window, lambda body: body.sideways(-1) if isinstance(body, Rows) else None)


def right(window: Window) -> None:
    _move(window, lambda body: body.sideways(1) if isinstance(body, Rows) else None)


def top(window: Window) -> None:
    _move(window, lambda body: body.to_top())


def bottom(window: Window) -> None:
    page = window.panes.current.page
    if isinstance(page, TimelinePage) and window.mode != "sidebar":
        page.consumes = page.view.kind == "conversation"
    _move(window, lambda body: body.to_bottom())


def cancel(window: Window) -> None:
    pane = window.panes.current
    window.app.clear_notifications()
    if window.mode == "sidebar":
        window.set_mode("view")
    elif window.status.offer:
        window.status.offer = ""
    elif pane.timeline and pane.timeline.marked:
        pane.timeline.marked = None
    elif pane.view.kind == "thread" and not pane.behind:
        window.panes.close()
    elif pane.view.kind not in ("all", "conversation", "lane"):
        pane.retrace(-1)
    elif pane.timeline:
        pane.timeline.selected = None
        pane.timeline.following = pane.timeline.at_end
    window.navigated()


def back(window: Window) -> None:
    window.panes.current.retrace(-1)
    window.navigated()


def forward(window: Window) -> None:
    window.panes.current.retrace(1)
    window.navigated()


def focus_sidebar(window: Window) -> None:
    window.sidebar.rows.point_at(window.panes.current.view)
    window.sidebar.rows.reveal()
    window.set_mode("view" if window.mode == "sidebar" else "sidebar")


def toggle_sidebar(window: Window) -> None:
    window.sidebar.wanted = not window.sidebar.display
    window.set_mode("view")
    window.sidebar.fit_to(window.size.width)


def _split(window: Window, beside: bool) -> None:
    source = window.panes.current.page
    window.panes.split(beside, source.view, source.as_setting())


def split_beside(window: Window) -> None:
    _split(window, beside=True)


def split_below(window: Window) -> None:
    _split(window, beside=False)


def next_pane(window: Window) -> None:
    if len(window.panes.order) == 1 or window.mode == "sidebar":
        focus_sidebar(window)
    else:
        window.panes.cycle(1)


def previous_pane(window: Window) -> None:
    window.panes.cycle(-1)


def grow(window: Window) -> None:
    window.panes.grow(0.05)


def shrink(window: Window) -> None:
    window.panes.grow(-0.05)


def zoom(window: Window) -> None:
    window.panes.zoomed = not window.panes.zoomed
    window.panes.arrange_panes()


def close_pane(window: Window) -> None:
    window.panes.close()
