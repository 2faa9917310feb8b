"""The sidebar's rows. With hundreds of agents, it shows the recent and folds the rest."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from leat_tui.desk.survey import Tally
from leat_tui.desk.views import ALL, INBOX, View
from leat_tui.model import clock
from leat_tui.model.names import conversation_title, dm_key, members, nick
from leat_tui.render.lines import Line
from leat_tui.render.safe import safe_line
from leat_tui.ui.content.rows import Row, heading
from leat_tui.ui.hub import Hub, OpenBus

_MOST_SHOWN = 10
_LONG_SILENT = 7 * clock.DAY
SECTIONS = ("CHANNELS", "MY DMS", "BETWEEN AGENTS", "LANES")


class Fold(NamedTuple):
    """A row that shows or hides others."""

    name: str


class Entry(NamedTuple):
    view: View
    title: str
    tally: Tally
    section: str
    # The title without process ids, which the restarts of an agent share.
    family: str


@lru_cache(20_000)
def _describe(conversation: str, names: tuple[str, ...]) -> tuple[str, str, str]:
    ends, title = members(conversation), conversation_title(conversation, names)
    if not ends:
        return title, SECTIONS[0], title
    family = conversation_title(dm_key(*(name if name in names else nick(name) for name in ends)), names)
    return title, SECTIONS[2 if set(ends).isdisjoint(names) else 1], family


def entries(bus: OpenBus) -> Iterator[Entry]:
    session, survey = bus.session, bus.survey
    unwritten = [*(slot.partition(" ")[0] for slot in bus.drafts), *(one.draft.conversation for one in bus.unsent)]
    fresh = {key: Tally(clock.now()) for key in unwritten if key[:1] == "#" or len(members(key)) == 2}
    for conversation, tally in (fresh | survey.conversations).items():
        title, section, family = _describe(conversation, session.names)
        yield Entry(View("conversation", session.key, conversation), title, tally, section, family)
    for author, tally in survey.authors.items():
        yield Entry(View("lane", session.key, author), author, tally, SECTIONS[3], nick(author))


def badge(unread: int, mine: int, muted: bool = False) -> Line:
    if muted:
        return [(" muted ", "muted")]
    count = f"{unread // 1000}k" if unread > 9999 else str(unread)
    if 0 < mine < unread:
        return [(f" {count}", "muted"), (f" ●{min(mine, 99)} ", "warning+bold")]
    return [(f" ●{count} ", "warning+bold")] if mine else [(f" {count} ", "muted")] if unread else []


def sidebar_rows(hub: Hub, current: View, opened: Collection[str]) -> list[Row]:
    remembered = hub.remembered
    pinned, muted, hidden = (set(remembered[name]) for name in ("pinned", "muted", "hidden"))
    by_bus = {key: list(entries(bus)) for key, bus in hub.buses.items()}

    def row(view: View, title: str, right: Line, indent: str = "", loud: bool = False) -> Row:
        here = view == current or (view.kind == current.kind and not view.bus and not view.subject)
        style = "accent+bold" if here else "text+bold" if loud else "text"
        return Row([("▸" if here else " ", "accent"), (indent + safe_line(title, 80), style)], view, right)

    def entry_row(entry: Entry, indent: str = "") -> Row:
        tally, is_muted = entry.tally, bool(muted) and entry.view.key in muted
        bus = hub.buses[entry.view.bus]
        draft = [(" ✎", "muted")] if entry.view.kind == "conversation" and entry.view.subject in bus.drafts else []
        right = draft + badge(tally.unread, tally.mine, is_muted)
        return row(entry.view, entry.title, right, indent, bool(tally.mine) and not is_muted)

    silenced = muted | hidden
    heard = [
        e.tally
        for one in by_bus.values()
        for e in one
        if e.section != SECTIONS[3] and not (silenced and e.view.key in silenced)
    ]
    waiting = sum(len(bus.survey.inbox) for bus in hub.buses.values())
    rows = [
        row(ALL, "All traffic", badge(sum(tally.unread for tally in heard), 0)),
        row(INBOX, "Inbox", badge(waiting, waiting), loud=bool(waiting)),
        row(View("digest"), "Digest", []),
        row(View("board"), "Team board", []),
        *([row(View("state"), "State", [])] if hub.can("state") else []),
    ]
    if stuck := sum(one.status != "sent" for bus in hub.buses.values() for one in bus.unsent):
        rows.append(row(View("outbox"), "Outbox", badge(stuck, 0)))
    if found := [entry for one in by_bus.values() for entry in one if pinned and entry.view.key in pinned]:
        rows += [Row([]), heading("PINNED"), *map(entry_row, found)]
    if searches := saved_searches(hub):
        rows += [Row([]), heading("SEARCHES")]
        for title, saved in searches.items():
            rows.append(row(saved_view(saved), f"/{title}", [(" alerts ", "muted")] if saved.get("alert") else []))
    apart = pinned | hidden
    for key, bus in hub.buses.items():
        if len(hub.buses) > 1:
            trouble = [(" ✗ ", "error+bold")] if bus.worker.status.failure else []
            rows += [Row([]), Row([(f"━ {safe_line(bus.session.title)}", "accent+bold")], View("all", key), trouble)]
        newest = max((entry.tally.last_at for entry in by_bus[key]), default=0)
        for section in SECTIONS:
            listed = [e for e in by_bus[key] if e.section == section and not (apart and e.view.key in apart)]
            if listed:
                rows += [*([Row([])] if len(hub.buses) == 1 else []), heading(section)]
                rows += _section(f"{key}/{section}", listed, newest, current, opened, entry_row)
    return rows


def saved_searches(hub: Hub) -> dict[str, Mapping[str, object]]:
    return {title: one for title, one in hub.remembered["searches"].items() if one.get("bus", "") in ("", *hub.buses)}


def saved_view(saved: Mapping[str, object]) -> View:
    return View("search", str(saved.get("bus", "")), str(saved.get("query", "")), str(saved.get("within", "")))


def _section(
    name: str, listed: list[Entry], newest: float, current: View, opened: Collection[str], entry_row: Callable[..., Row]
) -> Iterator[Row]:
    families: dict[str, list[Entry]] = {}
    for entry in sorted(listed, key=lambda entry: -entry.tally.last_at):
        families.setdefault(entry.family, []).append(entry)
    recent = [
        family
        for place, (family, group) in enumerate(families.items())
        if (place < _MOST_SHOWN and group[0].tally.last_at > newest - _LONG_SILENT)
        or any(entry.view == current or (entry.tally.mine and entry.section == SECTIONS[1]) for entry in group)
    ]
    for family in sorted(families if name in opened else recent, key=str.casefold):
        group = families[family]
        if len(group) == 1:
            yield entry_row(group[0])
            continue
        fold = Fold(f"{name}/{family}")
        is_open = fold.name in opened or any(entry.view == current for entry in group)
        right = badge(sum(entry.tally.unread for entry in group), sum(entry.tally.mine for entry in group))
        yield Row([(f" {safe_line(family, 80)}", "text"), (f" ×{len(group)}", "muted")], fold, right)
        yield from (entry_row(entry, " ") for entry in (group if is_open else ()))
    if rest := len(families) - len(recent):
        yield Row([(" − fewer" if name in opened else f" + {rest} quieter", "muted")], Fold(name))
