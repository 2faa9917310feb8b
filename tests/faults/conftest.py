"""`LEAT_TUI_FAULTS=long` runs the long form, and prints what each test counted."""

import pytest

from tests.faults.scale import LONG
from tests.support.github import github  # noqa: F401
from tests.support.leatbus import agent, bus, join, relay, serve, stack, tree  # noqa: F401


def pytest_itemcollected(item):
    if LONG:
        item.add_marker(pytest.mark.timeout(3600))


def pytest_terminal_summary(terminalreporter):
    counted = [report for report in terminalreporter.stats.get("passed", []) if report.user_properties]
    if LONG and counted:
        terminalreporter.section("counts")
        for report in counted:
            counts = ", ".join(f"{name} {value}" for name, value in report.user_properties)
            terminalreporter.line(f"{report.head_line}: {counts}")
