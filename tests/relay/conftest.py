import pytest

from tests.cli.running import on
from tests.relay.agents import Relay


@pytest.fixture
def relay(tmp_path, monkeypatch):
    for name in ("MCP_DISPATCH_DIR", "MCP_DISPATCH_CONFIG", "DISPATCH_DIR"):
        monkeypatch.delenv(name, raising=False)
    yield (made := Relay(tmp_path / "relay"))
    made.stop()


@pytest.fixture
def do(relay):
    return on(relay.bus)
