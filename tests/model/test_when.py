import time
from datetime import datetime

import pytest

from leat_tui.errors import UsageError
from leat_tui.model import clock
from leat_tui.model.when import parse_when

# A Monday, on the day after New York's clocks went forward. It is 08:00 there.
NOW = datetime.fromisoformat("2026-03-09T12:00Z").timestamp()


@pytest.fixture(autouse=True)
def new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        patch.setattr(time, "time", lambda: NOW)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("now", "2026-03-09 08:00:00 EDT"),
        ("2h", "2026-03-09 06:00:00 EDT"),
        ("1h30m", "2026-03-09 06:30:00 EDT"),
        ("1.5 hours ago", "2026-03-09 06:30:00 EDT"),
        ("2d", "2026-03-07 07:00:00 EST"),
        ("7:05", "2026-03-09 07:05:00 EDT"),
        ("14:30", "2026-03-08 14:30:00 EDT"),
        ("12am", "2026-03-09 00:00:00 EDT"),
        (" Yesterday ", "2026-03-08 00:00:00 EST"),
        ("yesterday at 2:30 PM", "2026-03-08 14:30:00 EDT"),
        ("fri", "2026-03-06 00:00:00 EST"),
        ("monday 7am", "2026-03-09 07:00:00 EDT"),
        ("monday 9am", "2026-03-02 09:00:00 EST"),
        ("2026-01-02", "2026-01-02 00:00:00 EST"),
        ("2026/1/2 9:00", "2026-01-02 09:00:00 EST"),
        ("2026-01-02T09:00:00Z", "2026-01-02 04:00:00 EST"),
        ("March 1, 2026", "2026-03-01 00:00:00 EST"),
        ("this week", "2026-03-09 00:00:00 EDT"),
        ("Last  Week", "2026-03-02 00:00:00 EST"),
        ("last-week", "2026-03-02 00:00:00 EST"),
        ("this month", "2026-03-01 00:00:00 EST"),
        ("last month", "2026-02-01 00:00:00 EST"),
        ("last year", "2025-01-01 00:00:00 EST"),
        ("last monday", "2026-03-02 00:00:00 EST"),
        ("last fri 5pm", "2026-03-06 17:00:00 EST"),
        ("this monday", "2026-03-09 00:00:00 EDT"),
        ("last night", "2026-03-08 18:00:00 EDT"),
        ("last hour", "2026-03-09 07:00:00 EDT"),
        ("last 2 days", "2026-03-07 07:00:00 EST"),
        ("past week", "2026-03-02 07:00:00 EST"),
        ("25 dec", "2025-12-25 00:00:00 EST"),
    ],
)
def test_times_as_typed(typed, meant):
    assert clock.full(parse_when(typed), utc=False) == meant


def test_with_utc_chosen_a_typed_time_is_utc():
    assert clock.full(parse_when("11:00", utc=True), utc=True) == "2026-03-09 11:00:00 UTC"


@pytest.mark.parametrize(
    "typed", ["", "8", "25:00", "13pm", "01/02/2026", "2026-02-30", "2 fortnights", "-2h", "last", "last one"]
)
def test_what_is_no_time_or_could_be_two_is_refused_by_name(typed):
    with pytest.raises(UsageError, match=repr(typed)):
        parse_when(typed)


@pytest.mark.parametrize("ts", ["2026-03-09T12:00:00.000Z", "2026-03-09T14:00:00+02:00", "2026-03-09 12:00:00"])
def test_stamps_as_buses_write_them(ts):
    assert clock.parse_stamp(ts) == NOW
