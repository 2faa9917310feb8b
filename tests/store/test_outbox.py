"""The outbox, through seeded runs of races, outages, lost answers and second thoughts."""

import random
from contextlib import suppress

import pytest

from leat_tui.errors import Unreachable, UsageError
from leat_tui.model.draft import Draft
from tests.support.gitservers import hook
from tests.support.leatbus import MY_LANE, landed

LANES = {"": MY_LANE, "ops": "channels/ops/operator.jsonl"}
TROUBLES = {
    "none": ("post-receive", ""),
    "the answer is lost": ("reference-transaction", '[ "$1" != committed ] || kill -9 $PPID'),
    "the server dies first": ("pre-receive", "kill -9 $PPID"),
}


@pytest.mark.parametrize("seed", range(4))
def test_each_message_lands_once_and_in_order_unless_it_was_withdrawn(seed, bus, agent, join):
    chance, windows, expected = random.Random(seed), [join(bus), join(bus)], {}
    for turn in range(40):
        session = chance.choice(windows)
        action = chance.choice(["queue"] * 3 + ["flush"] * 3 + ["withdraw", "race", "pull", "restart"])
        if action == "queue":
            chan = chance.choice(list(LANES))
            (number,) = session.queue([Draft("operator", "" if chan else "alice", chan, str(turn))])
            expected[number] = (chan, str(turn))
        elif action == "flush":
            trouble = hook(bus, *TROUBLES[chance.choice(list(TROUBLES))])
            with suppress(Unreachable):
                session.flush(30)
            trouble.unlink()
        elif action == "withdraw" and expected:
            if session.outbox.withdraw(number := chance.choice(sorted(expected)[-3:])):
                del expected[number]
        elif action == "race":
            agent.say("alice", "operator", str(turn))
        elif action == "pull":
            session.pull()
        elif action == "restart":
            windows[windows.index(session)] = join(bus)
    session.flush(30)
    session.pull()
    for chan, lane in LANES.items():
        assert landed(bus, lane) == [text for where, text in expected.values() if where == chan]
    assert [one.number for one in session.outbox.having("seen")] == list(expected)


def test_messages_are_queued_all_or_none(bus, join):
    session = join(bus)
    with pytest.raises(UsageError):
        session.queue([Draft("operator", "alice", text="fine"), Draft("operator", "no such name", text="fine")])
    assert session.outbox.posts() == []


def test_messages_are_withdrawn_all_or_none(bus, join):
    session = join(bus)
    sent = session.queue([Draft("operator", "alice", text="one")])
    session.flush(30)
    waiting = session.queue([Draft("operator", "alice", text="two")])
    assert not session.outbox.withdraw(*sent, *waiting)
    assert session.outbox.withdraw(*waiting)


def test_one_withdrawn_as_a_push_is_being_built_does_not_go(bus, join):
    session = join(bus)
    numbers = session.queue([Draft("operator", "alice", text=text) for text in ("one", "two", "three")])
    posts = session.outbox.posts()
    assert join(bus).outbox.withdraw(numbers[1])
    with pytest.raises(Unreachable, match="withdrawn"):
        session.bus.deliver(posts, session.outbox)
    session.flush(30)
    assert landed(bus) == ["one", "three"]


def test_a_backlog_under_two_names_goes_out_in_order_under_each(bus, join):
    session = join(bus)
    session.queue([Draft("envoy" if n == 600 else "operator", "alice", text=str(n)) for n in range(700)])
    session.flush(30)
    assert landed(bus) == [str(n) for n in range(700) if n != 600]
    assert landed(bus, "lanes/envoy.jsonl") == ["600"]


def test_queueing_clears_the_draft_that_it_came_from(bus, join):
    session = join(bus)
    for conversation in ("#ops", "#other"):
        session.state.save_draft("operator", conversation, {"text": "hello"})
    session.queue([Draft("operator", chan="ops", text="hello")], typed_in=("operator", "#ops"))
    assert list(join(bus).state.drafts("operator")) == ["#other"]
