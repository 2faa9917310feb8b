"""`status` runs in a prompt every few seconds, so it loads only what it counts with."""

import subprocess
import sys

from tests.support.basics import leat

UNNEEDED = ["desk.alerts", "desk.board", "desk.digest", "desk.search", "model.needs.cues", "service.sending"]


def test_status_loads_no_rules_board_digest_search_or_alerts(night):
    night.say(5, "lead", "operator", "Can you review this?")
    leat("inbox", "--bus", night.bus)
    script = "import sys; from leat_tui.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "status", "--bus", night.bus], capture_output=True, text=True)
    counts, modules = done.stdout.splitlines()
    assert "inbox 1" in counts
    assert [name for name in UNNEEDED if f"leat_tui.{name}" in modules.split()] == []
