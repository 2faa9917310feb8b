"""Commands that make, name and check buses."""

import re
from argparse import Namespace
from collections.abc import Callable

from leat_tui.buses.directory.discovery import directories_under_root
from leat_tui.cli.opening import names_of, sessions_for
from leat_tui.cli.output import ProgressLine, note, say, say_json, say_table, warn_of
from leat_tui.desk.identity import clashes
from leat_tui.errors import IndexDamaged, LeatError, UsageError
from leat_tui.render.safe import safe_line
from leat_tui.settings.keymap import build_keymap
from leat_tui.settings.themes import load_themes
from leat_tui.sync.create import create_bus
from leat_tui.sync.locate import Setup
from leat_tui.sync.session import Session, file_errors


def init(options: Namespace) -> None:
    where = options.path or (options.buses or [""])[0]
    if not where:
        raise UsageError("say where: `leat-tui init PATH`")
    setup = Setup()
    target = create_bus(setup, where, options.kind, names_of(options), options.branch)
    warn_of(setup.notices)
    if options.json:
        say_json({"bus": target.address.label, "kind": target.address.kind})
    else:
        say(f"{target.address.dialect.title} is ready at {target.address.label}")


def bus(options: Namespace) -> None:
    setup = Setup()
    warn_of(setup.notices)
    where = options.where or (options.buses or [""])[0]
    if options.action == "add":
        if not (options.title and where):
            raise UsageError("give a name and a bus: `leat-tui bus add NAME BUS [--as NAME]`")
        if options.title in setup.remembered["buses"]:
            raise LeatError(f"there is already a bus called {options.title}: remove it first")
        setup.save_bus(options.title, setup.target(where, names_of(options), options.branch, options.use_global))
        warn_of(setup.notices)
    elif options.action == "remove":
        if not options.title:
            raise UsageError("say which: `leat-tui bus remove NAME`")
        setup.forget_bus(options.title)
    else:
        saved = setup.remembered["buses"]
        rows = [{"name": name, "bus": one["bus"], "as": ",".join(one.get("names", ()))} for name, one in saved.items()]
        known = {row["bus"] for row in rows}
        found = [str(path) for path in directories_under_root(setup.config) if str(path.resolve()) not in known]
        rows += [{"name": None, "bus": path, "as": None} for path in found]
        for row in rows if options.json else ():
            say_json(row)
        if not options.json:
            say_table([safe_line(row["name"] or "(found)"), safe_line(row["bus"]), row["as"] or ""] for row in rows)
            if not rows:
                note("(no buses yet: `leat-tui bus add NAME BUS`)")


def doctor(options: Namespace) -> int:
    failed = False

    def tell(level: str, topic: str, text: str) -> None:
        say_json({"check": topic, "level": level, "text": text}) if options.json else say(f"{level:<5} {topic}: {text}")

    def check(topic: str, examine: Callable[[], tuple[str, list[str]]]) -> bool:
        nonlocal failed
        try:
            with file_errors():
                found, cautions = examine()
        except LeatError as error:
            failed = True
            tell("FAIL", topic, str(error))
            return False
        tell("ok", topic, found)
        for caution in cautions:
            tell("warn", topic, caution)
        return True

    if check("settings", _settings):
        with sessions_for(options) as sessions:
            for session in sessions:
                tell("ok", "bus", f"{session.address.label} is taken for {session.address.dialect.title}")
                if check("reading", lambda: _reading(session)):  # noqa: B023 - called at once
                    check("writing", lambda: (session.bus.check_writable(), []))  # noqa: B023
                check("name", lambda: _name(session))  # noqa: B023
                check("stores", lambda: _stores(session))  # noqa: B023
    return int(failed)


def _settings() -> tuple[str, list[str]]:
    setup = Setup()
    problems = [*build_keymap(setup.config.keys, setup.home)[1], *load_themes(setup.home)[1]]
    return str(setup.home.config / "config.toml"), problems


def _reading(session: Session) -> tuple[str, list[str]]:
    index = session.index
    try:
        if index.complete and index.value("PRAGMA quick_check(1)") != "ok":
            index.discard()
    except IndexDamaged:
        pass  # Dropped, and the pull rebuilds it.
    with ProgressLine() as progress:
        session.pull(progress)
    cautions = [
        f"{n} lines skipped as {kind}: see `leat-tui log --skipped`" for kind, n in index.problem_counts().items()
    ]
    cautions += [f"{n} comments ignored: {reason}" for reason, n in index.memo("ignored", {}).items()]
    cautions += filter(None, [index.memo("warning", "")])
    streams = index.streams()
    return (f"{sum(one.records for one in streams):,} records in {len({one.lane for one in streams})} lanes", cautions)


def _name(session: Session) -> tuple[str, list[str]]:
    cautions = [f"{clash.warning}. Choose another with --as" for clash in clashes(session)]
    for name in session.names:
        if session.dialect.can("channels") and (name != name.lower() or len(name) > 64 or re.search(r"-\d+$", name)):
            cautions.append(
                f"mcp-dispatch agents can't answer {name}: use lower case, up to 64 long, with no -NUMBER at the end"
            )
    return ", ".join(session.names), cautions


def _stores(session: Session) -> tuple[str, list[str]]:
    cautions = [
        f"{len(found)} messages are {status}: run `leat-tui {remedy}`"
        for status, remedy in (("queued", "sync"), ("refused", "outbox"), ("vanished", "outbox"))
        if (found := session.outbox.having(status))
    ]
    cautions += [
        f"a damaged state file was set aside: {path}" for path in session.state.folder.glob("*.damaged-*[0-9]")
    ]
    return f"state in {session.state.folder}, cache in {session.cache}", cautions
