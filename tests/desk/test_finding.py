import json

import pytest
from markdown_it import MarkdownIt

from leat_tui.desk import slots
from leat_tui.desk.threads import acknowledgers
from leat_tui.model import clock
from tests.cli.running import run, session_on

TEXTS = [
    "call foo_bar() now",
    "fooXbar is 500 of them",
    "50% done [a-z]* ok?",
    "設計書を更新しました",
    "ПРИВЕТ, Straße, ΟΔΟΣ, İzmir, ISI",
    "cafe\u0301 closed",
    "it's a 5\" disk",
    "red green",
    "green and red \0 AND NOT; -- 'x",
    "see http://host:80/a",
]


@pytest.fixture
def texts(night):
    for text in TEXTS:
        night.say(9, "a", "#ops", text)


def test_a_term_is_any_substring_in_any_case_and_script(texts, do):
    expected = {
        "foo_bar()": [0],
        "OO_B": [0],
        "50%": [2],
        "[a-z]*": [2],
        "*": [2],
        "?": [2],
        "更新": [3],
        "計": [3],
        "привет": [4],
        "STRASSE": [4],
        "οδος": [4],
        "izmir": [4],
        "ısı": [4],
        "CAFÉ": [5],
        "it's": [6],
        '5"': [6],
        '"': [6],
        "red green": [7, 8],
        '"red green"': [7],
        '"red green': [],
        "NOT; -- 'x": [8],
        "http://host:80": [9],
        "from:": [],
        "is:it": [],
        "\\": [],
        "nothing": [],
        "content": [],
    }
    found = {query: [TEXTS.index(text) for text in do("search", "--", query).texts] for query in expected}
    assert found == expected


def test_filters(night, do):
    night.say(300, "web-4101", "operator", "0", thread_id="Two Words")
    do("read")
    night.say(200, "web-5202", "#ops", "1", thread_id="QA")
    night.say(100, "builder-1", "web-5202", "2", payload={"file": "main.go"})
    night.say(50, "builder-2", "#dev", type="atom", key="k", body="3")
    expected = {
        "from:web": "01",
        "from:WEB-4101": "0",
        "from:builder": "",
        "from:builder-1 from:builder-2": "23",
        "to:web": "2",
        "to:#ops": "1",
        "in:#ops": "1",
        "in:dev": "3",
        "in:@web": "02",
        "from:web in:#dev": "",
        "tag:qa": "1",
        'tag:"two words"': "0",
        "type:atom": "3",
        "type:message": "012",
        "is:unread": "12",
        "after:2h": "23",
        "before:2h": "01",
        "after:4h before:1h 2": "2",
        "main.go": "2",
    }
    assert {query: "".join(do("search", query).texts) for query in expected} == expected
    assert "'soon'" in do("search", "after:soon", code=2).err


def test_searching_and_exporting_move_no_cursor(night, do):
    night.say(9, "a", "operator", "hello")
    assert do("search", "hello").texts == do("export").texts == do("read").texts == ["hello"]


def test_a_thread_joins_replies_by_either_id_and_tags_across_lanes(night, do):
    root = night.say(9, "a", "#ops", body={"id": "msg-1", "content": "root"})
    middle = night.say(8, "b", "a", "by alias", reply_to="msg-1")
    leaf = night.say(7, "c", "#dev", "by id", reply_to=middle, thread_id="T")
    night.say(6, "d", "c", "by tag", thread_id="T")
    night.say(5, "a", "#ops", "apart", id="rec-x", reply_to="rec-y")
    night.say(4, "b", "#ops", "in a cycle", id="rec-y", reply_to="rec-x")
    for member in (root, leaf, "msg-1"):
        assert do("export", "--thread", member).texts == ["root", "by alias", "by id", "by tag"]
    assert do("export", "--thread", "rec-x").texts == ["apart", "in a cycle"]
    assert do("export", "--dm", "b,a").texts == ["by alias"]
    assert do("export", "--chan", "ops", "from:b").texts == ["in a cycle"]
    do("export", "--thread", "rec-none", code=1)


def test_markdown_keeps_bus_text_as_text(night, tmp_path):
    hostile = "```\n# title\n````\n<img src=x> ![a](b) [c](d) &#x202e; Vec<T>"
    night.say(9, "a", "#ops", hostile, thread_id="`` <b>x</b>\n# y")
    tokens = MarkdownIt().parse(run("export", "--bus", night.bus).out)
    assert [token.content for token in tokens if token.type == "fence"] == ["# title\n"]
    inner = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inner} == {"text", "code_inline"} and inner[-1].content == hostile.split("\n")[-1]
    run("export", "-o", tmp_path / "out.jsonl")
    assert "already exists" in run("export", "-o", tmp_path / "out.jsonl", "nothing", code=1).err
    assert json.loads((tmp_path / "out.jsonl").read_text())["text"] == hostile


def test_state_now_earlier_and_what_changed(night, do):
    for ago, chan, value in [(50, "#ops", 1), (30, "#ops", 2), (40, "#ops", 3), (10, "#dev", 4)]:
        night.say(ago, "a", chan, type="atom", key="k", body={"v": value})
    do("publish", "--type", "presence", "--key", "me", "--chan", "ops", '{"v": 5}')

    def values(*flags):
        return [row["body"]["v"] for row in do("collect", *flags).rows]

    assert (values(), values("--type", "atom"), values("--chan", "dev")) == ([3, 5], [3], [4])
    with session_on(night.bus) as session:
        now, then = (list(session.index.each(slots.board_of_state(session, at))) for at in (None, clock.now() - 2700))
        assert (sorted(one.record.body["v"] for one in now), [one.record.body for one in then]) == (
            [3, 4, 5],
            [{"v": 1}],
        )
        assert [one.record.body["v"] for one in slots.earlier_values(session, then[0], 9)] == [3, 2, 1]
    changes = slots.differences({"a": [1, 2], "b": 1, "c": 0}, {"a": [1, 3], "d": None, "c": 0})
    assert list(changes) == ["a.1: 2 → 3", "- b: 1", "+ d: null"]


def test_only_the_addressee_acknowledges_a_dm(night):
    sent = night.say(9, "a", "b", "hello")
    for name in "bc":
        night.say(8, name, "a", type="ack", body={"ids": [sent]})
    with session_on(night.bus) as session:
        session.pull()
        assert acknowledgers(session, session.index.find(sent)) == ["b"]
