"""The `move` command."""

from argparse import Namespace

from leat_tui.cli.opening import bus_for
from leat_tui.cli.output import already_done, say, say_json, warn
from leat_tui.service import moving


def move(options: Namespace) -> None:
    with bus_for(options) as bus:
        moved = moving.move(bus)
    for caution in moved.cautions:
        warn(caution)
    with already_done(f"the bus has moved to {moved.address.label}"):
        if options.json:
            say_json({"bus": moved.address.label, "issue": int(moved.address.part), "steps": moved.steps})
            return
        say(f"The bus goes on in {moved.address.label}. Your history, read marks and queued messages came along.")
        for number, step in enumerate(moved.steps, 1):
            say(f"{number}. {step}")
