"""The branch is force-pushed, squashed, renamed or deleted."""

import pytest

from leat_tui.errors import NoAccess
from leat_tui.model.draft import Draft
from tests.support.agents import git
from tests.support.basics import leat
from tests.support.leatbus import everything, landed, read, send


@pytest.fixture(params=["path", "git"])
def session(request, agent, serve, join):
    session = join(serve(request.param).url)
    agent.say("alice", "operator", "hi")
    send(session, "one")
    send(session, "two")
    assert read(session) == ["hi"]
    return session


def test_a_message_that_a_force_push_took_is_reported_and_can_be_sent_again(session, bus):
    url = session.address.label
    git(bus, "update-ref", "refs/heads/main", "main~")
    git(bus, "gc", "-q", "--prune=now")
    told = leat("sync", "--bus", url).err
    assert "was rewritten" in told and "vanished from the bus: 'two'. `leat-tui outbox retry 2`" in told
    assert landed(bus) == ["one"], "it is offered, and not sent unasked"
    leat("outbox", "retry", 2, "--bus", url)
    assert landed(bus) == ["one", "two"]
    assert read(session) == [] and session.outbox.having("vanished") == []


def test_one_that_vanishes_before_it_was_ever_read_back_is_reported_too(session, bus):
    send(session, "three")
    git(bus, "update-ref", "refs/heads/main", "main~")
    session.pull()
    assert [one.draft.text for one in session.outbox.having("vanished")] == ["three"]


def test_a_force_push_that_is_undone_doubles_nothing(session, bus):
    git(bus, "branch", "saved", "main")
    git(bus, "update-ref", "refs/heads/main", "main~")
    session.pull()
    assert session.outbox.retry(2)
    git(bus, "update-ref", "refs/heads/main", "saved")
    session.flush(30)
    assert landed(bus) == everything(session)[1:] == ["one", "two"]


def test_a_squash_is_no_news(session, bus):
    squashed = git(bus, "commit-tree", "-m", "squashed", "main^{tree}").stdout.strip()
    git(bus, "update-ref", "refs/heads/main", squashed)
    git(bus, "gc", "-q", "--prune=now")
    send(session, "three")
    assert (read(session), session.notices) == ([], [])
    assert landed(bus) == ["one", "two", "three"]


def test_a_renamed_branch_is_followed_with_a_notice(session, bus):
    git(bus, "branch", "-m", "main", "trunk")
    send(session, "three")
    assert session.notices == ["the branch main is gone or renamed: now following trunk"]
    assert read(session) == []
    assert landed(bus, branch="trunk") == ["one", "two", "three"]


def test_a_deleted_branch_is_not_made_again_and_the_outbox_waits_for_it(session, bus):
    tip = git(bus, "rev-parse", "main").stdout.strip()
    git(bus, "update-ref", "-d", "refs/heads/main")
    session.queue([Draft("operator", "alice", text="three")])
    with pytest.raises(NoAccess, match="the branch main is gone"):
        session.flush(30)
    assert git(bus, "branch").stdout == ""
    git(bus, "update-ref", "refs/heads/main", tip)
    session.flush(30)
    assert landed(bus) == ["one", "two", "three"]
