import os

LONG = os.environ.get("LEAT_TUI_FAULTS") == "long"


def size(short, long):
    return long if LONG else short
