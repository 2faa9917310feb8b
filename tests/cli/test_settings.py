import shutil
from pathlib import Path

import pytest

from leat_tui.sync.locate import Setup
from tests.cli.running import configure, run

V1 = Path(__file__).parent.parent / "samples/v1"


def test_version_1s_files_open(home):
    (home / "state").mkdir()
    shutil.copy(V1 / "config.toml", home)
    shutil.copy(V1 / "remembered.toml", home / "state")
    setup = Setup()
    config = setup.config
    assert setup.notices == []
    assert (config.names, config.utc, config.lead, config.wait) == (("operator", "envoy"), True, "boss", 2700)
    assert (config.command, config.replies["go"]) == (("notify", "--from", "leat tui"), "Go ahead.")
    last, _ = setup.default_targets((), "", False, follow_window=True)
    assert [(one.title, one.address.label, one.address.part, one.names) for one in last] == [
        ("team", "ssh://git@example.test/team/bus.git", "traffic", ("operator", "envoy")),
        ("mill", "github:Example-Org/Mill#4", "4", ("envoy",)),
    ]


def test_a_config_saved_on_windows_is_read_and_never_written(night, do, home):
    (home / "config.toml").write_bytes(saved := b'\xef\xbb\xbf# mine\r\nname = "boss"\r\n')
    do("bus", "add", "work")
    assert do("send", "--to", "a", "hi").rows[0]["from"] == "boss"
    assert (home / "config.toml").read_bytes() == saved


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'theme = "dark"\nname = boss', "line 2"),
        ('name = "boss"'.encode("utf-16"), "not UTF-8"),
        (b'name = "the boss"', "'the boss'"),
        (b"name = []", "name is []"),
        (b"version = 2", "version 2"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_config_stops_a_send_with_one_message(night, do, home, content, cause):
    (home / "config.toml").write_bytes(content)
    ran = do("send", "--to", "a", "hi", code=1)
    assert (cause in ran.err, "config.toml" in ran.err, ran.err.count("\n")) == (True, True, 1)
    assert list(night.bus.glob("lanes/*")) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('colour = "red"', "no setting called colour"),
        ('time = "mars"', '"local" or "utc"'),
        ("[desk]\nwait = 30", '"30m"'),
        ('[sync]\ntimeout = "999999999w"', "up to a year"),
        ('[alerts]\ncommand = "say \'hi"', "must be a list"),
    ],
)
def test_a_wrong_setting_is_named_and_the_command_carries_on(do, content, cause):
    configure(content)
    assert cause in do("log").err


@pytest.mark.parametrize("content", ["[[last", "last = 3", '[[last]]\nbus = "b"\nnames = 5', "[buses.a]\nbranch = 'x'"])
def test_a_damaged_memory_is_set_aside_and_said(home, content):
    (home / "state").mkdir()
    (home / "state/remembered.toml").write_text(content)
    assert "set aside" in run("bus", "list").err
    assert [path.read_text() for path in home.glob("state/remembered.toml*")] == [content]


def test_a_newer_versions_memory_is_left_alone(do, home):
    (home / "state").mkdir()
    (home / "state/remembered.toml").write_text("version = 2")
    assert "newer" in do("log", code=1).err
    assert (home / "state/remembered.toml").read_text() == "version = 2"


def test_two_windows_keep_each_others_changes():
    for title, setup in [("one", Setup()), ("two", Setup())]:
        setup.save_bus(title, setup.target(f"github:Org/{title}"))
    assert list(Setup().remembered["buses"]) == ["one", "two"]
