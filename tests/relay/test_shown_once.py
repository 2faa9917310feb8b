import pytest

from leat_tui.model import clock
from tests.cli.running import run
from tests.support.agents import Clone, bare_bus
from tests.support.screen import opened


@pytest.fixture
def on_both(relay, tmp_path):
    clone = Clone(bare_bus(tmp_path / "bus.git"), tmp_path / "clone")

    def say(to, text):
        alias = relay.say("api-100", to, text, inboxes=["operator"])
        clone.say("api-100", to, "", body={"id": alias, "content": text})

    return say


def test_commands_count_and_list_it_once(relay, on_both, tmp_path):
    on_both("operator", "which region?")
    both = ["--bus", relay.bus, "--bus", tmp_path / "bus.git", "--json"]
    assert run("inbox", *both).texts == run("search", "region", *both).texts == ["which region?"]
    (counts,) = run("status", *both).rows
    assert (counts["inbox"], counts["unread"]) == (1, 1)


def test_the_digest_lists_an_urgent_or_unanswered_one_once(relay, tmp_path):
    then, text = clock.now() - 3 * clock.HOUR, "Can you restart the runner?"
    alias = relay.say("api-100", "web-200", text, at=then, priority="urgent")
    body = {"id": alias, "content": text, "priority": "urgent"}
    Clone(bare_bus(tmp_path / "bus.git"), tmp_path / "clone").say("api-100", "web-200", "", body=body, at=then)

    def kinds(*buses):
        rows = run("digest", "--json", *(word for bus in buses for word in ("--bus", bus))).rows
        return sorted(row["kind"] for row in rows if row["kind"] in ("urgent", "unanswered"))

    assert kinds(tmp_path / "bus.git") == kinds(relay.bus, tmp_path / "bus.git") == ["unanswered", "urgent"]


async def test_the_window_shows_it_once_with_its_channel(relay, on_both, tmp_path):
    on_both("#eng", "lint is red")
    Clone(tmp_path / "bus.git", tmp_path / "other").say("far-200", "lead", "only on git")
    async with opened(relay.bus, tmp_path / "bus.git") as screen:
        await screen.sees("only on git", "lint is red")
        (line,) = [line for line in screen.text.split("\n") if "lint is red" in line]
        assert "→ #eng" in line


async def test_a_search_counts_it_once_even_if_the_copy_came_first(relay, on_both, tmp_path):
    on_both("#eng", "lint is red")
    async with opened(relay.bus, tmp_path / "bus.git") as screen:
        await screen.type("/lint", "enter")
        await screen.sees("/lint (1)")
        relay.say("far-200", "operator", "lint is amber", id="msg-0000000a", _via="git")
        await screen.sees("/lint (2)")
        clone = Clone(tmp_path / "bus.git", tmp_path / "other")
        clone.write("far-200", "operator", "", body={"id": "msg-0000000a", "content": "lint is amber"})
        clone.say("far-200", "operator", "lint is green")
        await screen.until(lambda: "lint is green" in screen.pane)
        await screen.sees("/lint (3)")
