import pytest

from tests.agentbus.folder import Folder
from tests.support.github import github  # noqa: F401


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "bus")
