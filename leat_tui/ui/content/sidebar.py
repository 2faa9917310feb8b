"""The sidebar's rows. With hundreds of agents, it shows the recent and folds the rest."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from leat_tui.desk.listing import BETWEEN, LANES, MY_DMS, SECTIONS, Tally, conversation_tally
from leat_tui.desk.survey import Survey
from leat_tui.desk.views import ALL, INBOX, OUTBOX, View
from leat_tui.model import clock
from leat_tui.model.names import members
from leat_tui.render.lines import Line
from leat_tui.render.safe import safe_line
from leat_tui.settings.remembered import Remembered
from leat_tui.ui.content.rows import Row, Rows, heading
from leat_tui.ui.hub import OpenBus

_MOST_SHOWN = 10
_LONG_SILENT = 7 * clock.DAY
# Past this many, the switcher is the way to find one.
_MOST_UNFOLDED = 1000


class Fold(NamedTuple):
    """A row that shows or hides others."""

    name: str


def view_of(bus: OpenBus, tally: Tally) -> View:
    return View(tally.kind, bus.key, tally.subject)


def unwritten(bus: OpenBus) -> list[Tally]:
    """Conversations that so far have only a draft, or a message in the outbox."""
    keys = {*(slot.partition(" ")[0] for slot in bus.drafts.saved), *(one.draft.conversation for one in bus.unsent)}
    fresh = [key for key in keys if key not in bus.survey.conversations and (key[:1] == "#" or members(key))]
    return [conversation_tally(key, bus.store.names, clock.now()) for key in fresh]


def _tallies_of(bus: OpenBus, keys: Iterable[str]) -> list[Tally]:
    """Those of this bus among some views' keys."""
    found = []
    for kind, _, rest in (key.partition("/") for key in keys):
        owner, _, subject = rest.partition("/")
        tallies = bus.survey.authors if kind == "lane" else bus.survey.conversations
        if owner == bus.key and kind in ("lane", "conversation") and subject in tallies:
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

    def __init__(self, buses: Mapping[str, OpenBus], remembered: Remembered) -> None:
        self.rows = Rows()
        self._buses, self._remembered = buses, remembered
        self._current = ALL
        self._opened: set[str] = set()
        self._pinned, self._muted, self._hidden = (remembered[name] for name in ("pinned", "muted", "hidden"))
        self._built_for: object = None
        self._surveys: list[Survey] = []

    def toggle(self, fold: Fold) -> None:
        self._opened ^= {fold.name}

    def update(self, views: Mapping[View, str], current: View) -> None:
        """`views` are listed first, with these labels. The rows are built only if they would differ."""
        buses = self._buses.values()
        chosen = repr([self._remembered[name] for name in ("pinned", "muted", "hidden", "searches")])
        facts = [
            (
                id(bus.survey),
                len(bus.survey.inbox),
                set(bus.drafts.saved),
                bus.unsent,
                bus.store.title,
                bus.service.syncing.status.failure,
            )
            for bus in buses
        ]
        if (wanted := (views, current, set(self._opened), chosen, facts)) != self._built_for:
            # The surveys are held so that their ids stay theirs.
            self._built_for, self._current, self._surveys = wanted, current, [bus.survey for bus in buses]
            self.rows.replace(self._build(views))

    def _build(self, views: Mapping[View, str]) -> list[Row]:
        row, buses = self._row, self._buses.values()
        silenced = [tally for bus in buses for tally in _tallies_of(bus, {*self._muted, *self._hidden})]
        unread = sum(bus.survey.unread for bus in buses) - sum(one.unread for one in silenced if one.section != LANES)
        waiting = sum(len(bus.survey.inbox) for bus in buses)
        stuck = sum(one.status != "sent" for bus in buses for one in bus.unsent)
        badges = {ALL: badge(unread, 0), INBOX: badge(waiting, waiting), OUTBOX: badge(stuck, 0)}
        rows = [
            row(view, label, badges.get(view, []), loud=view == INBOX and waiting > 0)
            for view, label in views.items()
            if stuck or view != OUTBOX
        ]
        if pinned := [self._tally_row(bus, tally) for bus in buses for tally in _tallies_of(bus, self._pinned)]:
            rows += [Row([]), heading("PINNED"), *pinned]
        if searches := saved_searches(self._remembered, self._buses):
            rows += [Row([]), heading("SEARCHES")]
            for title, saved in searches.items():
                rows.append(row(saved_view(saved), f"/{title}", [(" alerts ", "muted")] if saved.get("alert") else []))
        for key, bus in self._buses.items():
            if len(buses) > 1:
                trouble = [(" ✗ ", "error+bold")] if bus.service.syncing.status.failure else []
                title = f"━ {safe_line(bus.store.title)}"
                rows += [Row([]), Row([(title, "accent+bold")], View("all", key), trouble)]
            for section in SECTIONS:
                if listed := list(self._section(bus, section)):
                    rows += [*([Row([])] if len(buses) == 1 else []), heading(section), *listed]
        return rows

    def _row(self, view: View, title: str, right: Line, loud: bool = False) -> Row:
        here = view == self._current or (view == View(self._current.kind))
        style = "accent+bold" if here else "text+bold" if loud else "text"
        return Row([("▸" if here else " ", "accent"), (safe_line(title, 80), style)], view, right)

    def _tally_row(self, bus: OpenBus, tally: Tally, indent: str = "") -> Row:
        view = view_of(bus, tally)
        muted = view.key in self._muted
        right = [(" ✎", "muted")] * (tally.subject in bus.drafts.saved) + badge(tally.unread, tally.mine, muted)
        return self._row(view, indent + tally.title(bus.store.names), right, bool(tally.mine) and not muted)

    def _section(self, bus: OpenBus, section: str) -> Iterator[Row]:
        name, sections = f"{bus.key}/{section}", bus.survey.sections
        families = dict(sections[section])
        for tally in _tallies_of(bus, [*self._pinned, *self._hidden]):
            if tally.section == section and tally.family in families:
                families[tally.family] = [one for one in families[tally.family] if one is not tally]
                if not families[tally.family]:
                    del families[tally.family]
        newest = max((group[0].last_at for group in islice(sections[LANES].values(), 1)), default=0)
        # With several buses open, one's long lists must not push the others out of sight.
        recent = islice(families.items(), 3 if len(self._buses) > 1 and section in (BETWEEN, LANES) else _MOST_SHOWN)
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


def saved_searches(remembered: Remembered, buses: Iterable[str]) -> dict[str, Mapping[str, object]]:
    return {title: one for title, one in remembered["searches"].items() if one.get("bus", "") in ("", *buses)}


def saved_view(saved: Mapping[str, object]) -> View:
    return View("search", str(saved.get("bus", "")), str(saved.get("query", "")), str(saved.get("within", "")))
