"""Opening, saving and closing buses. With none open, this is the first-run screen."""

from collections.abc import Callable
from functools import partial

from leat_tui.buses.directory.discovery import directories_under_root
from leat_tui.desk.views import ALL
from leat_tui.errors import LeatError
from leat_tui.render.safe import safe_line
from leat_tui.sync.locate import Target
from leat_tui.sync.session import Session
from leat_tui.ui.actions.choosing import prompt
from leat_tui.ui.background import Latest
from leat_tui.ui.content.rows import Row, heading
from leat_tui.ui.views.table import make_page
from leat_tui.ui.widgets.dialog import Question
from leat_tui.ui.window import Window


def _row(title: str, detail: str, action: Callable[[], object]) -> Row:
    return Row([(safe_line(title), "text+bold"), (f"  {safe_line(detail)}", "muted")], action)


def buses(window: Window) -> None:
    hub, setup = window.hub, window.setup
    rows = [
        _row("Open a bus", "a path, a git URL or github:OWNER/REPO", partial(_ask_where, window)),
        _row("Create a bus", "a new leat bus in a folder", partial(_ask_new, window)),
    ]
    if not hub.buses:
        rows.append(_row("Try the demo", "a scripted team on a temporary bus", lambda: window.app.exit("demo")))
    saved = setup.remembered["buses"]
    if hub.buses:
        rows += [Row([]), heading("OPEN")]
    for session in hub.sessions:
        rows.append(
            _row(
                f"Save {session.title}",
                f"under a name, as {', '.join(session.names)}",
                partial(_ask_title, window, session),
            )
        )
        rows.append(_row(f"Close {session.title}", session.address.label, partial(_close, window, session)))
    if saved:
        rows += [Row([]), heading("SAVED")]
    for title, setting in saved.items():
        rows.append(_row(f"Open {title}", setting["bus"], partial(_open, window, title)))
        rows.append(_row(f"Remove {title}", "from this list; the bus stays", partial(_forget, window, title)))
    known = {session.address.location for session in hub.sessions} | {setting["bus"] for setting in saved.values()}
    if found := [path for path in directories_under_root(hub.config) if str(path.resolve()) not in known]:
        rows += [Row([]), heading("FOUND UNDER THE AGENT BUS ROOT")]
        rows += [_row(f"Open {path.name}", str(path), partial(_open, window, str(path))) for path in found]
    title = "Buses" if hub.buses else "Welcome to leat-tui"
    hint = f"Enter chooses · {'Esc closes' if hub.buses else window.keys.label('quit') + ' quits'}"
    window.dialog.ask(Question(title, lambda _: rows, lambda action: action(), typed=None, hint=hint))


def _ask_where(window: Window) -> None:
    prompt(window, "Open a bus", partial(_open, window), "a path, a git URL or github:OWNER/REPO")


def _ask_new(window: Window) -> None:
    from leat_tui.sync.create import create_bus

    def chosen(where: str) -> None:
        if not where:
            raise LeatError("give the path of a new or empty folder")
        job = Latest(window.post, window.complain)
        job.start([], partial(create_bus, window.setup, where, "leat", window.names), partial(_add, window))

    prompt(window, "Create a bus", chosen, "a new or empty folder, such as ~/team-bus.git")


def _open(window: Window, where: str) -> None:
    setup = window.setup
    _add(window, setup.target(where, () if where in setup.remembered["buses"] else window.names))


def _add(window: Window, target: Target) -> None:
    hub = window.hub
    if target.address.key in hub.buses:
        raise LeatError(f"{target.address.label} is already open")
    hub.open(Session(hub.setup, target, live=True))
    _changed(window)


def _close(window: Window, session: Session) -> None:
    window.drafting.hold(None)
    for pane in window.panes.order:
        if pane.view.bus == session.key:
            pane.open(make_page(ALL, window.inputs), instead=True)
    window.hub.close(session.key)
    window.undoable.clear()
    _changed(window)
    if not window.hub.buses:
        buses(window)


def _changed(window: Window) -> None:
    for pane in window.panes.order:
        if not pane.view.bus:
            pane.open(make_page(pane.view, window.inputs), instead=True)
    window.hub.survey_all()
    window.drafting.forget_aim()


def _ask_title(window: Window, session: Session) -> None:
    def named(title: str) -> None:
        def as_names(names: str) -> None:
            setup = window.setup
            target = setup.target(str(session.target.as_setting()["bus"]), tuple(map(str.strip, names.split(","))))
            setup.save_bus(title, session.target._replace(names=target.names))
            session.title = title
            window.tell(f"Saved. `leat-tui {title}` opens it as {', '.join(target.names)}.")

        prompt(window, f"The name I use on {title}", as_names, text=", ".join(session.names))

    prompt(window, "Save this bus as", named, text=session.title)


def _forget(window: Window, title: str) -> None:
    window.setup.forget_bus(title)
    buses(window)
