import pytest

from tests.roaming.machine import Machine
from tests.support.agents import bare_bus
from tests.support.leatbus import agent, bus, serve, stack  # noqa: F401
from tests.test_contract import team  # noqa: F401


@pytest.fixture
def desk(tmp_path):
    return bare_bus(tmp_path / "desk.git")


@pytest.fixture
def machine(tmp_path, desk):
    return lambda title, place, desk=desk, name="operator": Machine(tmp_path / title, place, desk, name)


@pytest.fixture
def pair(machine, team):  # noqa: F811
    return machine("laptop", team.bus), machine("server", team.bus)
