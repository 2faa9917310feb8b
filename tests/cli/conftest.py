import pytest

from tests.desk.night import Night


@pytest.fixture
def night(tmp_path):
    return Night(tmp_path / "bus")


@pytest.fixture
def do(night):
    return night.do
