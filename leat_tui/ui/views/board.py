"""Every agent, with its activity and what it owes."""

from collections.abc import Iterator

from leat_tui.desk import board
from leat_tui.desk.views import Link, View, evidence
from leat_tui.model import clock
from leat_tui.render.lines import fit
from leat_tui.render.plain import sparkline
from leat_tui.render.safe import gist, safe_line
from leat_tui.store.busstore import BusStore
from leat_tui.ui.content.rows import Row, guarded_rows, heading
from leat_tui.ui.views.page import Aim
from leat_tui.ui.views.report_page import MOST_ROWS, ReportPage, name_cell


class _AgentLink(Link):
    """The value of an agent's own row, as opposed to the rows of facts below it."""


class BoardPage(ReportPage):
    heading = "Team board"

    def aim(self) -> Aim | None:
        link = self.body.value
        return Aim(link.view.bus, agent=link.view.subject) if isinstance(link, _AgentLink) else None

    def rows_of(self, store: BusStore) -> Iterator[Row]:
        agents = board.agents(store)[:MOST_ROWS]
        names = min(24, max((len(agent.name) for agent in agents), default=5)) + 2
        roles = 11 if self.body.width >= 72 else 0
        yield heading(f"{'AGENT':<{names}}{'ROLE':<{roles}}"[: names + roles] + "LAST ACTIVE  LAST 24 H     STATE")
        # One scale for all, with headroom so that neighbouring rows don't run together.
        most = max((count for agent in agents for count in agent.activity), default=0) * 4 // 3 + 1
        for agent in agents:
            yield from guarded_rows(_agent_rows(store, agent, names, roles, most))


def _agent_rows(store: BusStore, agent: board.Agent, names: int, roles: int, most: int) -> Iterator[Row]:
    state = gist(agent.state.record.text).removeprefix(f"role: {agent.role} · ") if agent.state else ""
    state = " · ".join(filter(None, ["listening" * agent.listening, state]))
    line = [*name_cell(agent.name, names), *fit([(safe_line(agent.role, 40), "muted")], roles)]
    line += [(f"{clock.ago(agent.active) if agent.active else '':<13}", "text")]
    line += [(sparkline(agent.activity, most) + "  ", "accent"), (state, "muted")]
    yield Row(line, _AgentLink(View("lane", store.key, agent.name)))
    if agent.owes:
        oldest, count = agent.owes[0], len(agent.owes)
        fact = f"no reply to {safe_line(oldest.sender)} for {clock.span(clock.now() - oldest.since)}"
        fact += f", and {count - 1} more unanswered" if count > 1 else ""
        view = evidence(store.key, f"Not answered by {agent.name}", sorted(one.n for one in agent.owes))
        yield Row([(f"  └ {fact}", "warning")], Link(view))
    if agent.unreceived:
        link = Link(View("unreceived", store.key, agent.name))
        yield Row([(f"  └ {agent.unreceived:,} not yet received", "warning")], link)
