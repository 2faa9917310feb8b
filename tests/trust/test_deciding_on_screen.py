"""The keys that decide a permission request."""

import pytest

from tests.support.agents import lane_on_bus
from tests.support.basics import leat, wait_for
from tests.support.screen import SMALL, opened
from tests.trust.conftest import LANE
from tests.trust.test_approvals import answer_of


@pytest.fixture
def prompt(bus, join):
    leat("key", "create", "--bus", bus)
    bob = join("bob", "--approvals")

    def prompt(case="PermissionRequest", **changes):
        hook = bob.start(case, **changes)
        wait_for(lambda: leat("inbox", "--json", "--bus", bus).rows)
        return hook

    return prompt


async def test_nothing_is_allowed_before_its_end_has_been_shown(bus, prompt):
    hook = prompt(tool_input={"command": "true\n" * 25 + "rm -rf the-end"})
    async with opened(bus, size=SMALL) as screen:
        await screen.press("I")
        await screen.sees("l allow or deny")
        await screen.press("1", "ctrl+y", "l")
        await screen.sees("bob waits for you", "Permission for Bash")
        await screen.press("y", "a", "1", "ctrl+y")
        await screen.sees("rm -rf the-end", "bob waits for you")
        assert hook.poll() is None and not [one for one in lane_on_bus(bus, LANE) if one["type"] == "message"]
        await screen.press("ctrl+y")
        await screen.sees("Allowed.", "Nothing awaits you")
        assert answer_of(hook) == {"behavior": "allow"}


async def test_no_toast_covers_a_request(bus, prompt):
    hook = prompt()
    async with opened(bus) as screen:
        await screen.press("I")
        screen.window.toast("in the way", "", "information")
        await screen.sees("in the way")
        await screen.press("l")
        await screen.sees("bob waits for you", "Permission for Bash")
        assert "in the way" not in screen.text
        await screen.press("n", "enter")
        await screen.sees("Denied.")
        assert answer_of(hook)["behavior"] == "deny"


async def test_a_denial_carries_its_reason(bus, prompt):
    hook = prompt()
    async with opened(bus) as screen:
        await screen.press("I", "l", "n")
        await screen.type("not today", "enter")
        await screen.sees("Denied.", "Nothing awaits you")
        assert answer_of(hook) == {"behavior": "deny", "message": "operator denied this. not today"}


async def test_a_digit_answers_the_agents_own_question(bus, prompt):
    hook = prompt("PermissionRequest:AskUserQuestion")
    async with opened(bus) as screen:
        await screen.press("I", "l")
        await screen.sees("a digit chooses", "Which db?")
        await screen.press("ctrl+y", "2")
        await screen.sees("Answered.", "Nothing awaits you")
        assert answer_of(hook)["updatedInput"]["answers"] == {"Which db?": "pg"}
