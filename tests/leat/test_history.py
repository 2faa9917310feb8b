"""A lane's history, and the audit."""

import json

import pytest

from leat_tui.sync.child import Child
from tests.support.agents import Clone, git
from tests.support.basics import leat
from tests.support.gitservers import NETWORKS
from tests.support.leatbus import line, rewrite, send

LANE = "lanes/alice.jsonl"
A, B, C, D = (line(text, seq, id=f"rec-{text}") for seq, text in enumerate("abcd"))
FORGED = line("x", 1, "boss")


def at_seq(text, seq):
    return json.dumps(json.loads(text) | {"seq": seq}).encode() + b"\n"


def state(key, seq):
    return line(f"{key}{seq}", seq, type="atom", key=key, id=f"rec-{key}{seq}", at=0)


def audit(session):
    return list(session.bus.audit(lambda _: None))


def history(session):
    return list(session.bus.lane_history(LANE, lambda _: None))


STORIES = {
    "appends": ([A, A + B + C], []),
    "a line finished later": ([A + B[:30], A + B[:-1], A + B + C], []),
    "new line ends": ([A + B, (A + B).replace(b"\n", b"\r\n")], []),
    "an edit": ([A + B + C, A + B.replace(b'"b"', b'"x"') + C], ["finding edited"]),
    "an edit of the first line": ([A + B, A.replace(b'"a"', b'"x"') + B], ["finding edited"]),
    "a removal": ([A + B + C, A + C], ["finding removed"]),
    "a removal from the end": ([A + B, A], ["finding removed"]),
    "an emptied lane": ([A, b""], ["finding removed"]),
    "another order": ([A + B, B + A], ["finding edited"]),
    "an insertion": ([A + B, A + at_seq(D, 1) + B], ["finding edited"]),
    "a compaction": ([A + B + C, C, C + D], ["note compaction"]),
    "a compaction that renumbers": ([A + B + C, at_seq(C, 0), at_seq(C, 0) + at_seq(D, 1)], ["note compaction"]),
    "a compaction of state": (
        [state("j", 0) + state("k", 1) + state("k", 2), state("j", 0) + state("k", 2)],
        ["note compaction"],
    ),
    "a forgery": ([A, A + FORGED, A + FORGED + C], ["finding forgery"]),
    "a seq gap": ([A, A + C + D], ["finding seq-gap"]),
    "a repeated id": ([A, A + line("x", 1, id="rec-a")], ["finding repeated-id"]),
    "a repeated line": ([A, A + at_seq(A, 1)], ["finding repeated-id"]),
    "a damaged line": ([A, A + b"junk\n", A + b"junk\n" + C], ["finding damaged"]),
    "a line never finished": ([A, A + B[:30]], ["finding damaged"]),
}


@pytest.mark.parametrize("story", STORIES)
def test_the_audit_names_each_fault_once_with_its_lane_and_commit(story, bus, agent, join):
    versions, expected = STORIES[story]
    commits = [rewrite(agent, LANE, version) for version in versions]
    found = audit(join(bus))
    assert [f"{one['level']} {one['kind']}" for one in found] == expected
    assert all((one["lane"], one["commit"]) == (LANE, commits[1]) for one in found)


def test_an_edit_that_was_put_back_is_still_found(bus, agent, join):
    commits = [rewrite(agent, LANE, version) for version in (A, A.replace(b'"a"', b'"x"'), A)]
    assert [(one["kind"], one["commit"]) for one in audit(join(bus))] == [("edited", one) for one in commits[1:]]


def test_another_commit_author_is_only_a_note(bus, agent):
    agent.write("alice", "bob", "hi")
    agent.push("mallory")
    assert [(row["level"], row["kind"]) for row in leat("audit", "--bus", bus, "--json").rows] == [("note", "author")]


@pytest.mark.parametrize(("strategy", "expected"), [("ort", []), ("ours", ["removed"])])
def test_a_merge_is_clean_unless_it_drops_a_side(strategy, expected, bus, agent, join, tmp_path):
    rewrite(agent, LANE, A)
    bob = Clone(bus, tmp_path / "bob")
    bob.write("bob", "alice", "meanwhile")
    git(bob.path, "add", "-A")
    git(bob.path, "commit", "-qm", "bob's", author="bob")
    brought = rewrite(agent, LANE, A + B)
    git(bob.path, "pull", "-q", "--no-rebase", "-s", strategy, "origin", "main", author="bob")
    bob.push("bob")
    session = join(bus)
    assert [one["kind"] for one in audit(session) if one["level"] == "finding"] == expected
    assert [(row["commit"], row["removed"]) for row in history(session)[1:]] == [(brought, bool(expected))]


def test_history_gives_each_record_the_commit_that_brought_it(bus, agent, join):
    commits = [rewrite(agent, LANE, version) for version in (A, A + B + C, C + D)]
    rows = history(join(bus))
    assert [(row["text"], commits.index(row["commit"]), row["removed"]) for row in rows] == [
        ("a", 0, True),
        ("b", 1, True),
        ("c", 1, False),
        ("d", 2, False),
    ]
    assert {row["commit_author"] for row in rows} == {"alice"}


@pytest.mark.parametrize("transport", NETWORKS)
def test_a_remote_is_audited_from_a_fresh_install_and_then_kept_up_with(transport, bus, agent, serve, join):
    url = serve(transport).url
    first, edit = rewrite(agent, LANE, A), rewrite(agent, LANE, A.replace(b'"a"', b'"x"'))
    assert [row["commit"] for row in leat("audit", "--bus", url, "--json", code=1).rows] == [edit]
    session = join(url)
    agent.say("alice", "bob", "later")
    assert [row["text"] for row in history(session)] == ["a", "x", "later"]
    git(bus, "update-ref", "refs/heads/main", first)
    assert audit(session) == []


def test_a_damaged_copy_of_the_history_is_fetched_again(agent, serve, join):
    rewrite(agent, LANE, A)
    session = join(serve("git").url)
    history(session)
    for pack in session.cache.rglob("*.pack"):
        pack.unlink()
        pack.write_bytes(b"junk" * 100)
    assert [row["text"] for row in history(session)] == ["a"]


def test_an_empty_bus_and_our_own_writing_are_clean(bus, tree, join):
    for session in (join(bus), join(tree)):
        assert audit(session) == []
        send(session, "one")
        send(session, "two")
        assert audit(session) == []


def test_a_child_process_gives_the_same_answers(bus, agent, join):
    rewrite(agent, LANE, A + C)
    session = join(bus)
    assert list(Child(session, "audit").results(print)) == audit(session) != []
    assert list(Child(session, "history", LANE).results(print)) == history(session)
