"""What only a relay shows."""

import re

from tests.relay.conftest import relay as relay
from tests.support.screen import opened


async def test_a_nick_is_followed_to_its_live_id_and_a_post_names_its_channel(relay):
    relay.start("web-41873", "eng")
    relay.say("web-41873", "#eng", "hello", inboxes=["operator"])
    async with opened(relay.bus) as screen:
        await screen.sees("web-41873 → #eng")
        await screen.go("@web")
        await screen.press("i")
        await screen.type("one", "enter")
        await screen.type("two", "enter")
        await screen.until(lambda: len(relay.files("web-41873")) == 2)
        assert "▶ @web-41873" in screen.pane and "one" in screen.pane


async def test_the_board_lists_tasks_under_their_holders(relay):
    relay.start("web-100")
    for number, (title, holder) in enumerate([("Fix login", "web-100"), ("Tune cache", "old-7"), ("Write docs", None)]):
        task = {"id": f"task-{number}", "title": title, "state": "claimed" if holder else "open", "claimed_by": holder}
        relay.write(f".tasks/task-{number}.json", task | {"created_by": "lead"})
    async with opened(relay.bus) as screen:
        await screen.press("B")
        shown = r"web-100.*task: Fix login.*NO AGENT HERE HOLDS.*Write docs +open.*Tune cache +claimed by old-7"
        await screen.until(lambda: re.search(shown, screen.pane, re.DOTALL))
