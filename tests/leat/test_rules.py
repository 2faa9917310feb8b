"""A push obeys the repository's hooks and rules, and a refusal is given in its words."""

import pytest

from leat_tui.errors import Refused
from leat_tui.model.draft import Draft
from tests.support.agents import git
from tests.support.basics import leat
from tests.support.gitservers import TRANSPORTS, hook
from tests.support.leatbus import landed, send

NO_SECRETS = """while read old new ref; do
  if git grep -q secret $new; then echo "no secrets on this bus"; exit 1; fi
done"""


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_hook_refuses_in_its_own_words(transport, bus, serve, join):
    hook(bus, "pre-receive", NO_SECRETS)
    session = join(serve(transport).url)
    with pytest.raises(Refused, match="no secrets on this bus"):
        send(session, "a secret")
    send(session, "harmless")
    assert landed(bus) == ["harmless"]
    assert session.outbox.having("queued", "refused") == []


@pytest.mark.parametrize("name", ["update", "reference-transaction"])
def test_the_other_hooks_refuse_too(name, bus, join):
    hook(bus, name, 'echo "frozen for the release" >&2; exit 1')
    with pytest.raises(Refused, match="frozen for the release"):
        send(join(bus), "hello")
    assert landed(bus) == []


def test_a_hook_that_talks_like_a_lost_race_is_still_a_refusal(bus, join):
    hook(bus, "pre-receive", 'echo "cannot lock ref: No space left"; exit 1')
    with pytest.raises(Refused):
        send(join(bus), "hello")


def test_one_refused_message_does_not_hold_up_its_batch(bus, join):
    rule = hook(bus, "pre-receive", NO_SECRETS)
    session = join(bus)
    session.queue([Draft("operator", "alice", text=text) for text in ("one", "a secret", "three")])
    session.flush(30)
    assert landed(bus) == ["one", "three"]
    (refused,) = session.outbox.having("refused")
    rule.unlink()
    assert session.outbox.retry(refused.number)
    session.flush(30)
    assert landed(bus) == ["one", "three", "a secret"]


def test_a_limit_on_size_is_a_refusal(bus, join):
    git(bus, "config", "receive.maxInputSize", "100")
    with pytest.raises(Refused, match="exceeds maximum allowed size"):
        send(join(bus), "hello")


def test_post_receive_runs(bus, join):
    hook(bus, "post-receive", "touch told")
    send(join(bus), "hello")
    assert (bus / "told").exists()


def test_a_checked_out_branch_is_not_pushed_to(agent, tmp_path, join):
    agent.say("alice", "bob", "hi")
    git(tmp_path, "clone", "-q", agent.path, "second")
    with pytest.raises(Refused, match="checked out"):
        send(join(tmp_path / "second"), "hello")


def test_without_git_a_hook_is_not_bypassed(bus, tmp_path):
    hook(bus, "pre-receive", "exit 0")
    ran = leat("send", "--bus", bus, "--to", "alice", "hello", code=1, env={"PATH": str(tmp_path / "nothing")})
    assert "pre-receive hook" in ran.err and "git is not installed" in ran.err
    leat("sync", "--bus", bus)
    assert landed(bus) == []
