"""Moving within a pane or the sidebar, and arranging panes."""

from collections.abc import Callable

from leat_tui.ui.content.rows import Rows
from leat_tui.ui.content.timeline import Timeline
from leat_tui.ui.saved_layout import page_setting, restore_page
from leat_tui.ui.views.page import Page
from leat_tui.ui.widgets.panes import MOST_PANES
from leat_tui.ui.window import Window


def _move(window: Window, how: Callable[[Timeline | Rows], None]) -> None:
    if window.mode == "sidebar":
        how(window.sidebar.rows)
    else:
        how(window.page.body)
        window.reads.moved(window.page)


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
    if window.mode != "sidebar":
        window.reads.went_to_end(window.page)
    _move(window, lambda body: body.to_bottom())


def cancel(window: Window) -> None:
    pane = window.panes.current
    window.app.clear_notifications()
    if window.mode == "sidebar":
        window.set_mode("view")
    elif window.presence.absence:
        window.presence.absence = 0
    elif pane.timeline and pane.timeline.marked:
        pane.timeline.marked = None
    elif pane.page.opens_beside and not pane.behind:
        window.panes.close()
    elif not pane.page.escape():
        window.retrace(-1)


def back(window: Window) -> None:
    window.retrace(-1)


def forward(window: Window) -> None:
    window.retrace(1)


def focus_sidebar(window: Window) -> None:
    window.sidebar.rows.point_at(window.page.view)
    window.sidebar.rows.reveal()
    window.set_mode("view" if window.mode == "sidebar" else "sidebar")


def toggle_sidebar(window: Window) -> None:
    window.sidebar.wanted = not window.sidebar.display
    window.set_mode("view")


def split(window: Window, page: Page, *, beside: bool) -> bool:
    """False if there is no room for another pane."""
    if window.panes.is_full:
        window.tell(f"There can be {MOST_PANES} panes at most.")
        return False
    window.reads.unattended(page)
    window.panes.split(page, beside=beside)
    return True


def _split(window: Window, beside: bool) -> None:
    split(window, restore_page(page_setting(window.page, window.reads), window.inputs, window.reads), beside=beside)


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
    window.panes.toggle_zoom()


def close_pane(window: Window) -> None:
    window.panes.close()
