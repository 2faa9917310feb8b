import pytest

from tests.housekeeping.places import Place
from tests.support.github import github  # noqa: F401
from tests.support.leatbus import agent, bus, serve, stack, tree  # noqa: F401


@pytest.fixture
def bare(bus, agent):  # noqa: F811
    return Place(bus, bus, agent)


@pytest.fixture(params=["path", "git", "tree"])
def place(request, tmp_path):
    """A bare repository, one on a server, and a shared working tree."""
    get = request.getfixturevalue
    if request.param == "tree":
        return Place.in_tree(get("tree"))
    return Place(get("serve")(request.param).url, get("bus"), get("agent"))


@pytest.fixture
def new_home(tmp_path_factory, monkeypatch):
    return lambda: monkeypatch.setenv("LEAT_TUI_HOME", str(tmp_path_factory.mktemp("home")))
