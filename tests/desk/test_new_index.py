"""A new index, with other record numbers and stream ids, is swapped in while the old one is being read."""

import pytest

from leat_tui.desk import inbox
from leat_tui.desk.alerts import Look, Position, Wishes, alerts_since
from leat_tui.desk.surveyor import Surveyor
from tests.cli.running import session_on


@pytest.fixture
def session(night):
    night.say(9, "lead", "operator", "Merged.")
    night.say(8, "lead", "operator", "Which region?")
    with session_on(night.bus) as session:
        session.pull()
        yield session


def rebuild(session):
    session.index.discard()
    session.pull()


def add_history(night, session):
    night.say(500, "ann", "#ops", "history")
    rebuild(session)


def test_the_new_index_keeps_no_verdicts_made_from_the_old_streams(night, session, monkeypatch):
    judged_between = inbox.judged_between
    with monkeypatch.context() as patch:
        patch.setattr(inbox, "judged_between", lambda *given: add_history(night, session) or judged_between(*given))
        inbox.Inbox(session).items()
    assert [item.sentence for item in inbox.Inbox(session).items()] == ["Which region?", "Merged."]


def test_an_alert_waits_for_the_survey_of_the_new_index(night, session):
    def look():
        return Look(session, session.index.streams(), Surveyor(session).take())

    wishes, old = Wishes({}, (), do_not_disturb=False), look()
    add_history(night, session)
    first, position = alerts_since(Position({}, {}), old, wishes)
    second, _ = alerts_since(position, look(), wishes)
    assert [alert.entry.record.text for alert in first + second] == ["Which region?"]
