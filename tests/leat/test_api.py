"""The Python API."""

import subprocess
import sys

import pytest

import leat_tui
from tests.support.agents import lane_on_bus
from tests.support.basics import leat
from tests.support.leatbus import MY_LANE, landed


@pytest.fixture
def connect(bus, stack):
    return lambda name=None: stack.enter_context(leat_tui.connect(bus, name))


def texts(records):
    return [record.text for record in records]


def test_publish_returns_what_the_other_side_receives(connect):
    me, bob = connect(), connect("bob")
    sent = [me.publish("hi", to="bob", key="QA"), me.publish({"any": [1, None]}, to="bob", type="custom")]
    assert bob.receive() == sent
    assert (sent[0].sender, sent[0].tag, sent[1].seq, sent[1].body) == ("operator", "QA", 1, {"any": [1, None]})
    assert bob.receive() == me.receive() == []


def test_receive_gives_dms_and_subscribed_channels_by_time_author_and_seq(agent, connect):
    agent.write("bob", "operator", "third", at=2000)
    agent.write("alice", "#ops", "second", at=2000, type="atom")
    agent.write("carol", "operator", "first", at=1000, ttl=1)
    agent.write("alice", "bob", "not mine")
    agent.write("alice", "#other", "from before I subscribed")
    agent.say("operator", "#ops", "my own")
    me = connect()
    me.subscribe("#ops")
    assert texts(me.receive()) == ["first", "second", "third"]
    me.unsubscribe("ops")
    me.subscribe("other")
    agent.say("alice", "#ops", "too late")
    assert texts(me.receive()) == ["from before I subscribed"]


def test_cursors_are_shared_with_the_commands(bus, agent, connect):
    agent.say("alice", "operator", "one")
    assert texts(connect().receive()) == ["one"]
    agent.say("alice", "operator", "two")
    assert leat("read", "--bus", bus, "--json").texts == ["two"]
    assert connect().receive() == []


def test_collect_keeps_the_highest_seq_for_each_author_and_key(agent, connect):
    for sender, chan, key, value, at in [
        ("bob", "#a", "k", "bob's", 1),
        ("alice", "#a", "k", "superseded", 9),
        ("alice", "#a", "k", "latest, by a slow clock", 2),
        ("alice", "#b", "k", "in another channel", 10),
        ("alice", "#a", "j", "another key", 3),
    ]:
        agent.write(sender, chan, value, type="atom", key=key, at=at)
    agent.say("carol", "operator", "chat")
    me = connect()
    assert texts(me.collect(type="atom")) == ["another key", "latest, by a slow clock", "bob's"]
    assert texts(me.collect(chan="b")) == ["in another channel"]
    assert texts(me.collect())[-1] == "chat"
    assert texts(me.receive()) == ["chat"]


def test_an_ack_has_its_ids_at_the_top_and_no_body(bus, connect):
    connect().publish({"ids": ["rec-1"]}, to="alice", type="ack")
    (written,) = lane_on_bus(bus, MY_LANE)
    assert (written["ids"], written["body"]) == (["rec-1"], None)


@pytest.mark.parametrize(
    ("body", "options", "words"),
    [
        ("hi", {}, "exactly one"),
        ("hi", {"to": "a", "chan": "b"}, "exactly one"),
        ("hi", {"chan": "../x"}, "not a valid channel"),
        (" ", {"to": "a"}, "empty"),
        ("hi", {"to": "a", "key": "a\nb"}, "one line"),
        ("hi", {"to": "a", "ttl": 1.5}, "whole number"),
        ({"x": float("nan")}, {"to": "a"}, "not JSON"),
        (b"bytes", {"to": "a"}, "not JSON"),
    ],
)
def test_a_bad_record_is_refused_and_leaves_nothing(body, options, words, bus, connect):
    me = connect()
    with pytest.raises(leat_tui.LeatError, match=words):
        me.publish(body, **options)
    me.flush()
    assert landed(bus) == []


def test_offline_it_raises_queued_and_flush_sends(bus, connect):
    me = connect()
    me.publish("one", to="alice")
    away = bus.rename(bus.with_name("away"))
    with pytest.raises(leat_tui.Queued):
        me.publish("two", to="alice")
    away.rename(bus)
    me.flush()
    assert landed(bus) == ["one", "two"]


def test_a_state_file_that_was_set_aside_is_logged(bus, home, connect, caplog):
    leat_tui.connect(bus).close()
    next(home.rglob("state.sqlite")).write_text("junk")
    connect()
    assert "set aside" in caplog.text


def test_a_damaged_index_is_rebuilt_within_the_call(bus, agent, home, connect):
    agent.say("alice", "operator", "hi")
    leat("sync", "--bus", bus)
    with open(next(home.rglob("index-*.sqlite")), "r+b") as index:
        size = index.seek(0, 2)
        index.seek(3 * 16384)
        index.write(b"\xff" * (size - 3 * 16384))
    assert texts(connect().receive()) == ["hi"]


def test_it_needs_no_screen(bus):
    script = (
        f"import sys, leat_tui; me = leat_tui.connect({str(bus)!r}); me.publish('hi', to='a'); me.receive(); "
        "sys.exit('textual' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
