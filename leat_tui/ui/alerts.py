"""Getting the user's attention through the terminal: its title, its bell and the desktop."""

import os
from typing import TYPE_CHECKING, NamedTuple

from leat_tui.model.record import destination
from leat_tui.render.safe import gist, safe_line
from leat_tui.settings.config import Config

if TYPE_CHECKING:
    from leat_tui.desk.alerts import Alert


class AlertText(NamedTuple):
    """Both texts are safe."""

    title: str
    body: str
    is_urgent: bool


def describe(burst: "list[Alert]") -> AlertText:
    from leat_tui.desk.alerts import leading  # Late, since the first frame has no alerts.

    alert = leading(burst)
    record = alert.entry.record
    is_urgent = record.priority == "urgent"
    title = f"{safe_line(record.sender, 40)} → {safe_line(destination(record), 40)}"
    title = "Agents are looping" if alert.loop else title
    title += " (urgent)" * is_urgent + (f", and {len(burst) - 1} more" if burst[1:] else "")
    return AlertText(title, gist(alert.summary, 200), is_urgent)


def sequences_when_away(text: AlertText, config: Config) -> list[str]:
    return ["\a"] * config.bell + [desktop_notification(f"leat-tui {text.title}", text.body)] * config.desktop


def terminal_title(waiting: int) -> str:
    return f"\x1b]2;({waiting}) leat-tui\x07" if waiting else "\x1b]2;leat-tui\x07"


def desktop_notification(title: str, body: str) -> str:
    """Sent through the terminal, so it works over ssh. Both texts must already be safe."""
    title, body = title.replace(";", ","), body.replace(";", ",")
    terminal = os.environ.get("TERM", "")
    if "VTE_VERSION" in os.environ or terminal.startswith(("foot", "rxvt")):
        sequence = f"\x1b]777;notify;{title};{body}\x07"
    else:
        sequence = f"\x1b]9;{title}: {body}\x07"
    return f"\x1bPtmux;\x1b{sequence}\x1b\\" if "TMUX" in os.environ else sequence
