"""Lanes as they are really left, in a repository and in a working tree."""

import json
import shutil

import pytest

from leat_tui.model.jsontext import MAX_NESTING, MAX_RECORD_BYTES
from tests.support.agents import lane_on_bus, record
from tests.support.leatbus import MY_LANE, everything, line, read, rewrite, send

LANE = "lanes/alice.jsonl"
A, B, C, D = (line(text, seq, at=1_700_000_000 + seq) for seq, text in enumerate("abcd"))
BOM = b"\xef\xbb\xbf"


def changed(text, **fields):
    return json.dumps(json.loads(text) | fields).encode() + b"\n"


@pytest.fixture(params=["repository", "working tree"])
def lane(request, join):
    """A session, and a function that leaves the lane holding some bytes."""
    if request.param == "repository":
        agent = request.getfixturevalue("agent")
        return join(agent.path), lambda data: rewrite(agent, LANE, data)
    tree = request.getfixturevalue("tree")
    (tree / "lanes").mkdir()
    return join(tree), (tree / LANE).write_bytes


def nested(depth):
    return changed(B, body=0).replace(b'"body": 0', b'"body": ' + b"[" * depth + b"]" * depth)


SHAPES = {
    "byte order marks": (BOM + A + BOM + B, "ab", []),
    "CRLF": ((A + b"\n" + B).replace(b"\n", b"\r\n"), "ab", []),
    "blank lines": (b"\n" + A + b" \t\n\n" + B, "ab", []),
    "two on one line": (A.rstrip() + B + C, "abc", []),
    "raw line separators": (line("x\u2028y\u2029z\x85"), ["x\u2028y\u2029z\x85"], []),
    "a lone surrogate": (A.replace(b'"a"', rb'"cut \ud83d"'), ["cut \ufffd"], []),
    "invalid UTF-8": (A.replace(b'"a"', b'"caf\xe9"') + B, ["caf\ufffd", "b"], []),
    "empty and null fields": (changed(A, chan="", seq=None, ts=None, id="") + changed(B, chan=None), "ab", []),
    "wrong types": (changed(A, seq=0.0, ts=5, key=[], ttl="x") + changed(B, seq=10**30, id={}), "ab", []),
    "other bodies": (changed(A, body="bare") + changed(B, body={"text": "t"}), ["bare", "t"], []),
    "a torn line": (A + B[:40] + b"\n" + C, "ac", [(2, "damaged")]),
    "no object": (A + b"[]\nnull\n" + C, "ac", [(2, "damaged"), (3, "damaged")]),
    "no type": (A + changed(B, type=None) + C, "ac", [(2, "damaged")]),
    "zeroes from a crash": (A + b"\0" * 500 + b"\n" + C, "ac", [(2, "damaged")]),
    "a merge conflict": (
        b"<<<<<<< HEAD\n" + A + b"=======\n" + B + b">>>>>>> theirs\n",
        "ab",
        [(1, "damaged"), (3, "damaged"), (5, "damaged")],
    ),
    "a forgery": (A + changed(B, **{"from": "boss"}) + C, "ac", [(2, "forgery")]),
    "a forgery by case": (changed(A, **{"from": "Alice"}), "", [(1, "forgery")]),
    "an exact repeat": (A + B + A, "ab", [(3, "repeat")]),
    "one id for two messages": (A + changed(B, id=json.loads(A)["id"]), "ab", []),
    "too large": (A + line("x" * MAX_RECORD_BYTES) + C, "ac", [(2, "damaged")]),
    "too deep": (A + nested(MAX_NESTING) + nested(200_000) + C, "ac", [(2, "damaged"), (3, "damaged")]),
    "just deep enough": (nested(MAX_NESTING - 1), ["[" * 99 + "]" * 99], []),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_lane_gives_its_messages_and_counts_the_rest(shape, tree, join):
    data, texts, skipped = SHAPES[shape]
    (tree / "lanes").mkdir()
    (tree / LANE).write_bytes(data)
    session = join(tree)
    assert read(session) == list(texts)
    assert [(one.line, one.kind) for one in session.index.problems(-1)] == skipped
    assert sum(session.index.problem_counts().values()) == len(skipped)


def test_a_half_written_line_is_delivered_once_it_is_whole(lane):
    session, leave = lane
    for data, texts in [(A + B[:50], "a"), (A + B[:-1], "b"), (A + B, ""), (A + B + C[:-1], "c")]:
        leave(data)
        assert read(session) == list(texts)
    leave(A + B + C[:-1] + D)
    assert read(session) == ["d"]
    assert everything(session) == list("abcd")
    assert (session.index.problems(-1), session.notices) == ([], [])


def test_a_repeat_that_comes_later_is_not_delivered(lane):
    session, leave = lane
    leave(A + B)
    assert read(session) == ["a", "b"]
    leave(A + B + A + C)
    assert read(session) == ["c"]
    assert session.index.problem_counts() == {"repeat": 1}


@pytest.mark.parametrize("cache_lost", [False, True])
@pytest.mark.parametrize("renumbered", [False, True])
def test_a_compacted_lane_neither_repeats_nor_loses(renumbered, cache_lost, lane):
    session, leave = lane
    leave(A + B)
    assert read(session) == ["a", "b"]
    leave(A + B + C)
    session.pull()
    if cache_lost:
        shutil.rmtree(session.cache)
    leave(b"".join(changed(one, seq=seq) if renumbered else one for seq, one in enumerate([B, C, D])))
    assert read(session) == ["c", "d"]
    assert everything(session) == list("bcd")


def test_a_lane_compacted_past_the_cursor_and_longer_than_before(lane):
    session, leave = lane
    leave(A)
    assert read(session) == ["a"]
    leave(B + C + D)
    assert read(session) == list("bcd")


@pytest.mark.parametrize("end", [b"\n", b""])
def test_an_edit_is_announced_and_the_new_words_are_delivered(end, lane):
    session, leave = lane
    leave(A + B[:-1] + end)
    read(session)
    leave(A + B.replace(b'"b"', b'"edited"')[:-1] + end)
    assert read(session) == ["edited"]
    assert everything(session) == ["a", "edited"]
    assert session.notices == [f"{LANE} was rewritten: 1 of the records it had was removed or changed"]


def test_a_change_of_line_ends_is_no_news(lane):
    session, leave = lane
    leave(A + B)
    read(session)
    leave(BOM + (A + B).replace(b"\n", b"\r\n"))
    assert (read(session), session.notices) == ([], [])


def test_a_lane_that_is_removed_and_restored_repeats_nothing(agent, join):
    session = join(agent.path)
    rewrite(agent, LANE, A)
    read(session)
    (agent.path / LANE).unlink()
    agent.push()
    assert everything(session) == []
    rewrite(agent, LANE, A + B)
    assert read(session) == ["b"]


def test_a_late_line_with_an_old_time_is_still_new(lane):
    session, leave = lane
    leave(D)
    read(session)
    leave(D + A)
    assert read(session) == ["a"]


def test_other_files_are_not_lanes_and_topics_are_read(agent, join):
    for path in ("lanes/alice.json", "lanes/old/alice.jsonl", "lanes/-x.jsonl", "alice.jsonl", "channels/alice.jsonl"):
        agent.append(path, A)
    agent.append("channels/ops/.topic", BOM + b"Deploys\r\n")
    agent.say("bob", "#ops", "hi")
    session = join(agent.path)
    assert everything(session) == ["hi"]
    assert session.index.problems(-1) == []
    agent.say("bob", "#ops", "again")
    session.pull()
    assert session.index.facts.topics == {"ops": "Deploys"}


@pytest.mark.parametrize(
    ("tail", "seq"), [(b"", 1), (b"\n\n \r\n", 1), (b"\nnot json\n", 2), (b'\n{"type": "mess', 2)], ids=repr
)
def test_our_seq_counts_the_lines_that_are_not_blank(tail, seq, bus, agent, join):
    before = json.dumps(record("operator", "alice", "old")).encode() + tail
    rewrite(agent, MY_LANE, before)
    session = join(bus)
    assert send(session, "new").seq == seq
    assert everything(session) == ["old", "new"]
    if tail.isspace() or not tail:
        assert [one["seq"] for one in lane_on_bus(bus, MY_LANE)] == [0, 1]
