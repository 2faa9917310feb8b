"""The sidebar's rows. With hundreds of agents, it shows the recent and folds the rest."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from leat_tui.desk.listing import BETWEEN, LANES, MY_DMS, SECTIONS, Tally, conversation_tally
from leat_tui.desk.views import ALL, INBOX, View
from leat_tui.model import clock
from leat_tui.model.names import members
from leat_tui.render.lines import Line
from leat_tui.render.safe import safe_line
from leat_tui.ui.content.rows import Row, heading
from leat_tui.ui.hub import Hub, OpenBus

_MOST_SHOWN = 10
_LONG_SILENT = 7 * clock.DAY
# Past this many, the switcher is the way to find one.
_MOST_UNFOLDED = 1000


class Fold(NamedTuple):
    """A row that shows or hides others."""

    name: str


def view_of(bus: OpenBus, tally: Tally) -> View:
    return View(tally.kind, bus.session.key, tally.subject)


def unwritten(bus: OpenBus) -> list[Tally]:
    """Conversations that so far have only a draft, or a message in the outbox."""
    keys = {*(slot.partition(" ")[0] for slot in bus.drafts), *(one.draft.conversation for one in bus.unsent)}
    fresh = [key for key in keys if key not in bus.survey.conversations and (key[:1] == "#" or members(key))]
    return [conversation_tally(key, bus.session.names, clock.now()) for key in fresh]


def _tallies_of(bus: OpenBus, keys: Iterable[str]) -> list[Tally]:
    """Those of this bus among some views' keys."""
    found = []
    for kind, _, rest in (key.partition("/") for key in keys):
        owner, _, subject = rest.partition("/")
        tallies = bus.survey.authors if kind == "lane" else bus.survey.conversations
        if owner == bus.session.key and kind in ("lane", "conversation") and subject in tallies:
            found.append(tallies[subject])
    return found


def badge(unread: int, mine: int, muted: bool = False) -> Line:
    if muted:
        return [(" muted ", "muted")]
    count = f"{unread // 1000}k" if unread > 9999 else str(unread)
    if 0 < mine < unread:
        return [(f" {count}", "muted"), (f" ●{min(mine, 99)} ", "warning+bold")]
    return [(f" ●{count} ", "warning+bold")] if mine else [(f" {count} ", "muted")] if unread else []


class Listing:
    """Costs what is shown, however many conversations there are."""

    def __init__(self, hub: Hub, current: View, opened: Collection[str]) -> None:
        self._hub, self._current, self._opened = hub, current, opened
        self._pinned, self._muted, self._hidden = (hub.remembered[name] for name in ("pinned", "muted", "hidden"))

    def rows(self) -> list[Row]:
        hub, row = self._hub, self._row
        buses = hub.buses.values()
        silenced = [tally for bus in buses for tally in _tallies_of(bus, {*self._muted, *self._hidden})]
        unread = sum(bus.survey.unread for bus in buses) - sum(one.unread for one in silenced if one.section != LANES)
        waiting = sum(len(bus.survey.inbox) for bus in buses)
        rows = [
            row(ALL, "All traffic", badge(unread, 0)),
            row(INBOX, "Inbox", badge(waiting, waiting), loud=bool(waiting)),
            row(View("digest"), "Digest", []),
            row(View("board"), "Team board", []),
            *([row(View("state"), "State", [])] if hub.can("state") else []),
        ]
        if stuck := sum(one.status != "sent" for bus in buses for one in bus.unsent):
            rows.append(row(View("outbox"), "Outbox", badge(stuck, 0)))
        if pinned := [self._tally_row(bus, tally) for bus in buses for tally in _tallies_of(bus, self._pinned)]:
            rows += [Row([]), heading("PINNED"), *pinned]
        if searches := saved_searches(hub):
            rows += [Row([]), heading("SEARCHES")]
            for title, saved in searches.items():
                rows.append(row(saved_view(saved), f"/{title}", [(" alerts ", "muted")] if saved.get("alert") else []))
        for key, bus in hub.buses.items():
            if len(buses) > 1:
                trouble = [(" ✗ ", "error+bold")] if bus.worker.status.failure else []
                title = f"━ {safe_line(bus.session.title)}"
                rows += [Row([]), Row([(title, "accent+bold")], View("all", key), trouble)]
            for section in SECTIONS:
                if listed := list(self._section(bus, section)):
                    rows += [*([Row([])] if len(buses) == 1 else []), heading(section), *listed]
        return rows

    def _row(self, view: View, title: str, right: Line, loud: bool = False) -> Row:
        here = view == self._current or (view.kind == self._current.kind and not view.bus and not view.subject)
        style = "accent+bold" if here else "text+bold" if loud else "text"
        return Row([("▸" if here else " ", "accent"), (safe_line(title, 80), style)], view, right)

    def _tally_row(self, bus: OpenBus, tally: Tally, indent: str = "") -> Row:
        view = view_of(bus, tally)
        muted = view.key in self._muted
        right = [(" ✎", "muted")] * (tally.subject in bus.drafts) + badge(tally.unread, tally.mine, muted)
        return self._row(view, indent + tally.title(bus.session.names), right, bool(tally.mine) and not muted)

    def _section(self, bus: OpenBus, section: str) -> Iterator[Row]:
        name, sections = f"{bus.session.key}/{section}", bus.survey.sections
        families = dict(sections[section])
        for tally in _tallies_of(bus, [*self._pinned, *self._hidden]):
            if tally.section == section and tally.family in families:
                families[tally.family] = [one for one in families[tally.family] if one is not tally]
                if not families[tally.family]:
                    del families[tally.family]
        newest = max((group[0].last_at for group in islice(sections[LANES].values(), 1)), default=0)
        # With several buses open, one's long lists must not push the others out of sight.
        recent = islice(
            families.items(), 3 if len(self._hub.buses) > 1 and section in (BETWEEN, LANES) else _MOST_SHOWN
        )
        shown = {family for family, group in recent if group[0].last_at > newest - _LONG_SILENT}
        here = _tallies_of(bus, [self._current.key])
        shown |= {tally.family for tally in here if tally.section == section and tally.family in families}
        if section == MY_DMS:
            shown.update(
                islice((one for one, group in families.items() if any(t.mine for t in group)), 5 * _MOST_SHOWN)
            )
        for tally in (tally for tally in unwritten(bus) if tally.section == section):
            families[tally.family] = [tally, *families.get(tally.family, ())]
            shown.add(tally.family)
        listed = list(islice(families, _MOST_UNFOLDED)) if name in self._opened else []
        for family in sorted({*shown, *listed}, key=str.casefold):
            group, fold = families[family], Fold(f"{name}/{family}")
            if len(group) == 1:
                yield self._tally_row(bus, group[0])
                continue
            right = badge(sum(tally.unread for tally in group), sum(tally.mine for tally in group))
            yield Row([(f" {safe_line(family, 80)}", "text"), (f" ×{len(group)}", "muted")], fold, right)
            if fold.name in self._opened or any(tally in group for tally in here):
                yield from (self._tally_row(bus, tally, " ") for tally in group[:_MOST_UNFOLDED])
        if rest := len(families) - len(shown):
            yield Row([(" − fewer" if name in self._opened else f" + {rest} quieter", "muted")], Fold(name))


def saved_searches(hub: Hub) -> dict[str, Mapping[str, object]]:
    return {title: one for title, one in hub.remembered["searches"].items() if one.get("bus", "") in ("", *hub.buses)}


def saved_view(saved: Mapping[str, object]) -> View:
    return View("search", str(saved.get("bus", "")), str(saved.get("query", "")), str(saved.get("within", "")))
