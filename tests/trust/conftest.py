import json

import pytest

from tests.joining.conftest import bus, join, project, team
from tests.support.agents import git
from tests.support.basics import leat

__all__ = ["bus", "join", "project", "team"]
LANE = "lanes/operator.jsonl"


@pytest.fixture
def machine(tmp_path, bus):
    """Commands from another home."""

    def machine(name, **variables):
        environment = {"LEAT_TUI_HOME": str(tmp_path / name), "LEAT_TUI_BUS": str(bus), **variables}
        return lambda command, *arguments, **options: leat(command, "--json", *arguments, env=environment, **options)

    return machine


def tamper(clone, edit, lane=LANE, to=None):
    """Anyone who can push can do this. `edit` gets the lane's records, and returns the new ones."""
    git(clone.path, "pull", "-q", "--rebase", "origin", "main")
    records = [json.loads(line) for line in (clone.path / lane).read_text().splitlines()]
    (target := clone.path / (to or lane)).parent.mkdir(parents=True, exist_ok=True)
    target.write_text("".join(json.dumps(one) + "\n" for one in edit(records)))
    clone.push()
