"""What another window sees while a large bus is first indexed."""

import pytest

from leat_tui.service.cursors import mark_read
from leat_tui.store.pending import LARGE
from tests.support.leatbus import indexed, line, read, rewrite

LANE = "lanes/alice.jsonl"
OLD = [f"old {n}" for n in range(3000)]
LINES = [line(text + " " * 1000, n) for n, text in enumerate(OLD)]


def stripped(texts):
    return [text.strip() for text in texts]


def shown(session):
    return stripped(indexed(session))


def previews_during_build(session, onlooker, meanwhile=lambda: None):
    previews = []

    def look(_):
        onlooker.index.reopen()
        if onlooker.index.file and not onlooker.index.complete:
            mark_read(onlooker)
            previews.append(shown(onlooker))
            if len(previews) == 1:
                meanwhile()

    session.pull(look)
    return previews


def test_the_preview_holds_the_newest_messages_and_consumes_nothing(bus, agent, join):
    rewrite(agent, LANE, b"".join(LINES))
    session = join(bus)
    first = previews_during_build(session, join(bus))[0]
    assert first == OLD[-len(first) :] and 0 < len(first) < len(OLD)
    assert stripped(read(session)) == OLD


@pytest.mark.parametrize("ending", [b"\n", b""])
def test_new_traffic_shows_in_the_preview_and_stays_in_the_index(bus, agent, join, ending):
    rewrite(agent, LANE, b"".join(LINES)[:-1] + ending)

    def talk():
        rewrite(agent, LANE, b"".join(LINES) + line("more", len(OLD)))
        rewrite(agent, "lanes/bob.jsonl", line("hello", sender="bob"))

    session = join(bus)
    previews = previews_during_build(session, join(bus), talk)
    assert previews[-1] == [*previews[0], "more", "hello"]
    assert shown(session) == [*OLD, "more", "hello"]
    assert stripped(read(session)) == [*OLD, "more", "hello"]
    assert session.notices == []


def test_a_lane_rewritten_meanwhile_is_reported_once(bus, agent, join):
    rewrite(agent, LANE, b"".join(LINES))
    session = join(bus)
    previews = previews_during_build(session, join(bus), lambda: rewrite(agent, LANE, b"".join(LINES[-5:])))
    assert previews[-1] == previews[0]
    assert shown(session) == stripped(read(session)) == OLD[-5:]
    assert session.notices == [f"{LANE} was rewritten: 2995 of the records it had were removed or changed"]


def test_a_flood_meanwhile_waits_for_the_next_pull(bus, agent, join):
    rewrite(agent, LANE, b"".join(LINES))
    flood = b"".join(line("flood" + " " * 1000, n, "bob") for n in range(LARGE // 1000))
    session = join(bus)
    previews_during_build(session, join(bus), lambda: rewrite(agent, "lanes/bob.jsonl", flood))
    assert shown(session) == OLD
    assert stripped(read(session)) == OLD + ["flood"] * (LARGE // 1000)


def test_the_build_outlives_the_bus(bus, agent, join):
    rewrite(agent, LANE, b"".join(LINES))
    session = join(bus)
    previews_during_build(session, join(bus), lambda: bus.rename(bus.with_name("gone")))
    assert session.index.complete and shown(session) == OLD
