"""The views that are lists of facts rather than of messages. Each is built on a worker."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from leat_tui.desk import board, digest, slots
from leat_tui.desk.views import INBOX, Link, View, evidence
from leat_tui.model import clock
from leat_tui.model.draft import Outgoing
from leat_tui.model.names import dm_key, members
from leat_tui.model.record import Record, destination
from leat_tui.render.lines import Line, fit, part, plain, wrap
from leat_tui.render.palette import author_style
from leat_tui.render.plain import sparkline
from leat_tui.render.safe import gist, safe, safe_line
from leat_tui.store.index import Entry
from leat_tui.sync.session import Session
from leat_tui.ui.content.rows import Row, heading

_MOST_ROWS = 2000
_KIND_STYLES = {"inbox": "warning", "unanswered": "warning", "loop": "error", "urgent": "error"}


class Order(NamedTuple):
    view: View
    sessions: Sequence[Session]
    width: int
    height: int
    utc: bool
    notices: Sequence[tuple[float, str]] = ()

    @property
    def moment(self) -> float | None:
        try:
            return float(self.view.subject)
        except ValueError:
            return None


class Reading(NamedTuple):
    """A row's value that opens as text."""

    title: str
    text: str


class Unsent(NamedTuple):
    session: Session
    outgoing: Outgoing


def _name(name: str, width: int) -> Line:
    return fit([(safe_line(name, 130), author_style(name))], width)


def _bus_heading(order: Order, session: Session) -> list[Row]:
    return [Row([(f"━ {safe_line(session.title)}", "accent+bold")])] if len(order.sessions) > 1 else []


def in_context(session: Session, record: Record) -> Link:
    return Link(View("lane", session.key, record.sender), record.id)


def digest_rows(order: Order) -> Iterator[Row]:
    for session in order.sessions:
        yield from _bus_heading(order, session)
        facts = digest.digest(session, order.moment or clock.now() - clock.DAY)
        room = order.height // len(order.sessions) - (len(order.sessions) > 1)
        for kind, shown, rest in digest.sections(facts, room):
            title, everything = digest.HEADINGS[kind], [*shown, *rest]
            numbers = sorted({n for fact in everything for n in fact.evidence})[-5000:]
            whole = Link(INBOX if kind == "inbox" else evidence(session.key, title, numbers))
            count = f" {len(everything)}" + (f", {len(shown)} shown" if rest else "")
            yield Row([(title.upper(), _KIND_STYLES.get(kind, "accent") + "+bold"), (count, "muted")], whole)
            for fact in shown:
                lead, colon, said = safe_line(fact.text).partition(": ")
                link = Link(evidence(session.key, f"{title}: {lead}", fact.evidence))
                yield Row([(f"  {lead}{colon}", "text+bold" if colon else "text"), (said, "text")], link)


def board_rows(order: Order) -> Iterator[Row]:
    wide = order.width >= 72
    for session in order.sessions:
        yield from _bus_heading(order, session)
        agents = board.agents(session)[:_MOST_ROWS]
        column = min(24, max((len(agent.name) for agent in agents), default=5)) + 2
        yield heading(
            f"{'AGENT':<{column}}{'ROLE':<{11 * wide}}"[: column + 11 * wide] + "LAST ACTIVE  LAST 24 H     STATE"
        )
        # One scale for all, with headroom so that neighbouring rows don't run together.
        most = max((count for agent in agents for count in agent.activity), default=0) * 4 // 3 + 1
        for agent in agents:
            state = gist(agent.state.record.text).removeprefix(f"role: {agent.role} · ") if agent.state else ""
            state = " · ".join(filter(None, ["listening" * agent.listening, state]))
            line = [*_name(agent.name, column), *fit([(safe_line(agent.role, 40), "muted")], 11 * wide)]
            line += [(f"{clock.ago(agent.active) if agent.active else '':<13}", "text")]
            line += [(sparkline(agent.activity, most) + "  ", "accent"), (state, "muted")]
            yield Row(line, Link(View("lane", session.key, agent.name)))
            if agent.owes:
                oldest, count = agent.owes[0], len(agent.owes)
                fact = f"no reply to {safe_line(oldest.sender)} for {clock.span(clock.now() - oldest.since)}"
                fact += f", and {count - 1} more unanswered" if count > 1 else ""
                view = evidence(session.key, f"Not answered by {agent.name}", sorted(one.n for one in agent.owes))
                yield Row([(f"  └ {fact}", "warning")], Link(view))
            if agent.unreceived:
                link = Link(View("unreceived", session.key, agent.name))
                yield Row([(f"  └ {agent.unreceived:,} not yet received", "warning")], link)


def graph_rows(order: Order) -> Iterator[Row]:
    """A matrix: who wrote down the side, to whom along the top."""
    for session in order.sessions:
        yield from _bus_heading(order, session)
        counts: dict[tuple[str, str], int] = {}
        volume: dict[str, int] = {}
        for (sender, conversation), count in board.traffic(session, order.moment).items():
            to = next((name for name in members(conversation) if name != sender), None)
            to = to or (conversation if conversation.startswith("#") else sender)
            counts[sender, to] = count
            for name in (sender, to):
                volume[name] = volume.get(name, 0) + count
        busiest = sorted(volume, key=lambda name: (-volume[name], name))
        senders, targets = ({pair[side] for pair in counts} for side in (0, 1))
        side = min(20, max(map(len, senders), default=0)) + 2
        columns = [name for name in busiest if name in targets][: max(1, (order.width - side - 8) // 6)]
        # Names are wider than columns, so they take turns on three lines.
        for turn in range(min(3, len(columns))):
            line = [(" " * (side + 3 + 6 * turn), "text")]
            for name in columns[turn::3]:
                line += [
                    ("▾", "muted"),
                    *fit([(safe_line(name, 16), "accent" if name[:1] == "#" else author_style(name))], 17),
                ]
            yield Row(part(line, 0, len(plain(line).rstrip())))
        most = max(counts.values(), default=1)
        for sender in (name for name in busiest if name in senders):
            line, cells = _name(sender, side), []
            for number, to in enumerate(columns):
                if count := counts.get((sender, to), 0):
                    shade = "░▒▓█"[min(3, int(4 * (count / most) ** 0.5))]
                    figure = f"{count // 1000}k" if count > 999 else str(count)
                    line += [(f" {shade * 2}", "accent"), (f"{figure:<3}"[:3], "text")]
                    cells.append((side + 6 * number, side + 6 * number + 6, _between(session, sender, to)))
                else:
                    line.append(("   ·  ", "muted"))
            if cells:
                yield Row(line, Link(View("lane", session.key, sender)), cells=cells)
        if rest := sorted(((count, *pair) for pair, count in counts.items() if pair[1] not in columns), reverse=True):
            yield from (Row([]), heading("TO QUIETER RECIPIENTS"))
        for count, sender, to in rest[:_MOST_ROWS]:
            line = [*_name(sender, side), ("→ ", "muted"), (safe_line(to, 60), "text"), (f"  {count:,}", "accent")]
            yield Row(line, _between(session, sender, to))


def _between(session: Session, sender: str, to: str) -> Link:
    return Link(View("conversation", session.key, to if to[:1] == "#" else dm_key(sender, to)))


def _age(entry: Entry) -> Line:
    return [(f" {clock.ago(entry.time or entry.at)} ", "muted")]


def state_rows(order: Order) -> Iterator[Row]:
    for session in (session for session in order.sessions if session.dialect.can("state")):
        yield from _bus_heading(order, session)
        entries = list(session.index.each(slots.board_of_state(session, order.moment)[:_MOST_ROWS]))
        column = min(22, max((len(entry.record.sender) for entry in entries), default=0)) + 2
        places = [safe_line(f"{e.record.key or e.record.type} {destination(e.record)}", 30) for e in entries]
        for entry, place in zip(entries, places, strict=True):
            record = entry.record
            line = [*_name(record.sender, column), *fit([(place, "accent")], max(map(len, places)) + 2)]
            link = Link(View("slot", session.key, record.id))
            yield Row([*line, (gist(record.text), "text")], link, _age(entry))


def slot_rows(order: Order) -> Iterator[Row]:
    session = order.sessions[0]
    found = session.index.find(order.view.subject)
    values = slots.earlier_values(session, found, 500) if found else []
    for entry, before in zip(values, [*values[1:], None], strict=False):
        record = entry.record
        line = [(clock.full(entry.time, order.utc) + "  ", "muted"), (gist(record.text), "text+bold")]
        yield Row(line, in_context(session, record), _age(entry))
        changes = list(slots.differences(before.record.body, record.body)) if before else ["the first value"]
        for change in changes[:20] or ["no change"]:
            style = {"+": "success", "-": "error"}.get(change[0], "code")
            yield from map(Row, wrap([("    " + safe_line(change, 600), style)], order.width - 2, 6))


def problem_rows(order: Order) -> Iterator[Row]:
    if order.notices:
        yield heading("NOTICES")
    for at, text in reversed(order.notices):
        line = [(f"{clock.shown(at, order.utc):%H:%M} ", "muted"), (gist(text), "text")]
        yield Row(line, Reading("Notice", text))
    for session in order.sessions:
        yield from _bus_heading(order, session)
        for reason, count in session.index.memo("ignored", {}).items():
            yield from map(Row, wrap([(f"{count} comments ignored: {reason}", "warning")], order.width - 2, 2))
        problems = session.index.problems(_MOST_ROWS)
        if problems:
            yield heading("SKIPPED LINES", f"{sum(session.index.problem_counts().values()):,} ")
        for lane, number, kind, reason, excerpt in problems:
            text = f"{kind}: {reason}\n\n{excerpt.decode('utf-8', 'replace')}"
            line = [(f"{kind:<8}", "error"), (f"{safe_line(lane)}:{number}  ", "text"), (gist(reason), "muted")]
            yield Row(line, Reading(f"{lane}, line {number}", text))


def outbox_rows(order: Order) -> Iterator[Row]:
    for session in order.sessions:
        yield from _bus_heading(order, session)
        for one in session.outbox.having("queued", "refused", "vanished"):
            draft = one.draft
            route = f"{draft.sender} → {draft.to or '#' + draft.chan}  "
            status = (f"{one.status:<9}", "warning" if one.status == "queued" else "error+bold")
            yield Row([status, (route, "text+bold"), (gist(draft.text), "text")], Unsent(session, one))
            if one.error:
                yield from map(Row, wrap([("    " + safe(one.error).expandtabs(4), "error")], order.width - 2, 4))


BUILDERS = {
    "digest": digest_rows,
    "board": board_rows,
    "graph": graph_rows,
    "state": state_rows,
    "slot": slot_rows,
    "problems": problem_rows,
    "outbox": outbox_rows,
}
