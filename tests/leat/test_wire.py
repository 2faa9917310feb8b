"""The bytes that we write, and those that other programs have written."""

import json
import re
import shutil
from pathlib import Path

import pytest

from leat_tui.errors import LeatError
from leat_tui.model.jsontext import MAX_RECORD_BYTES
from tests.support.agents import git, lane_on_bus
from tests.support.leatbus import MY_LANE, everything, landed, send

SAMPLES = Path(__file__).parent.parent / "samples" / "leat-bus"
FIXED = {"created": 1782896400.7, "token": "0123456789ab1a2b3c4d"}


def test_a_dm_is_written_exactly(bus, join):
    send(join(bus), "hi", "web-111", **FIXED)
    assert git(bus, "show", f"main:{MY_LANE}").stdout == (
        '{"type":"message","from":"operator","to":"web-111","id":"rec-0123456789ab","ts":"2026-07-01T09:00:00Z",'
        '"seq":0,"version":1,"body":{"id":"msg-1a2b3c4d","from":"operator","to":"web-111",'
        '"timestamp":"2026-07-01T09:00:00Z","priority":"normal","content":"hi","payload":null,"thread_id":null,'
        '"reply_to":null,"ttl":null,"must_read":false,"state":"pending"}}\n'
    )
    assert (
        git(bus, "log", "--format=%an: %B").stdout == "operator: message rec-0123456789ab from operator to web-111\n\n"
    )


def test_a_channel_post_carries_every_detail(bus, join):
    send(join(bus, "envoy"), "hi", "#ops", tag="QA", reply_to="msg-00000001", priority="urgent", ttl=60)
    (written,) = lane_on_bus(bus, "channels/ops/envoy.jsonl")
    assert (written["chan"], written["key"], written["ttl"], "to" in written) == ("ops", "QA", 60, False)
    details = {"to": "#ops", "thread_id": "QA", "reply_to": "msg-00000001", "priority": "urgent", "ttl": 60}
    assert details.items() <= written["body"].items()
    assert re.fullmatch(r"message rec-[0-9a-f]{12} from envoy in #ops\n", git(bus, "log", "--format=%s").stdout)


def test_any_text_makes_one_line_of_valid_utf8(bus, join):
    send(join(bus), 'two\nlines\r "quoted" \x1b[2J \0 日本語 \u2028 half \ud83d')
    assert landed(bus) == ['two\nlines\r "quoted" \x1b[2J \0 日本語 \u2028 half \ufffd']


def test_a_message_past_the_limit_is_never_queued(bus, join):
    session = join(bus)
    with pytest.raises(LeatError, match="over the limit of 4 MiB"):
        send(session, "x" * MAX_RECORD_BYTES)
    assert session.outbox.posts() == []
    send(session, largest := "x" * (MAX_RECORD_BYTES - 500))
    assert everything(session) == [largest]


def test_quoting_a_queued_id_does_not_pass_for_the_message(bus, join):
    session = join(bus)
    send(session, 'is "id":"rec-0123456789ab" there?')
    send(session, "the message itself", **FIXED)
    assert landed(bus)[1:] == ["the message itself"]


def test_folders_and_files_are_sorted_as_git_sorts_them(bus, join):
    session = join(bus)
    for chan in ("a", "a-b", "a0"):
        send(session, chan, "#" + chan)
    assert landed(bus, "channels/a-b/operator.jsonl") == ["a-b"]


def test_every_record_that_other_programs_wrote_is_read_whole(agent, join):
    shutil.copytree(SAMPLES, agent.path, dirs_exist_ok=True)
    agent.push()
    session = join(agent.path)
    session.pull()
    records = [entry.record for entry in session.index.entries("1")]
    written = [json.loads(one) for lane in SAMPLES.rglob("*.jsonl") for one in lane.read_bytes().splitlines()]
    assert {one.id: one.fields for one in records} == {one["id"]: one for one in written}
    assert all(one.text for one in records if one.body)
    assert all(one.text == one.body["content"] for one in records if "content" in (one.body or ()))
    assert session.index.problems(-1) == []
