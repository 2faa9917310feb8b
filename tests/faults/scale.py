import os

import pytest

LONG = os.environ.get("LEAT_TUI_FAULTS") == "long"


def size(short, long):
    return long if LONG else short


# Seconds after which a job is taken never to end.
HUNG = size(200, 1800)


def episodes(long):
    """Many short histories, each on a new bus with its own seed, cost less than a long one."""
    return pytest.mark.parametrize("episode", range(size(1, long)))


def transports(short):
    return pytest.mark.parametrize("transport", size([short], ["path", "git"]))
