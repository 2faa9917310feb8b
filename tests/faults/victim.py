"""Runs commands in forks of itself and kills them on time, so that no kill is wasted on Python's start-up.

Each line in is [arguments, seconds until the kill or null]. Each line out is [exit code, seconds, output].
"""

import importlib
import json
import os
import pkgutil
import select
import signal
import sys
import tempfile
import time
import traceback

import leat_tui.buses
from leat_tui.cli.main import main


def run(arguments, delay):
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        ended, alive = os.pipe()
        began = time.monotonic()
        if not (child := os.fork()):
            os.dup2(out.fileno(), 1)
            os.dup2(err.fileno(), 2)
            try:
                os._exit(main(arguments))
            except BaseException:
                traceback.print_exc()
                os._exit(99)
        os.close(alive)
        if not select.select([ended], [], [], delay)[0]:
            os.kill(child, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os.close(ended)
        out.seek(0)
        err.seek(0)
        return code, time.monotonic() - began, out.read().decode(), err.read().decode()


if __name__ == "__main__":
    for module in pkgutil.walk_packages(leat_tui.buses.__path__, "leat_tui.buses."):
        importlib.import_module(module.name)
    for name in ("cli.arguments", "cli.read", "cli.write", "store.build"):
        importlib.import_module(f"leat_tui.{name}")
    for order in sys.stdin:
        print(json.dumps(run(*json.loads(order))), flush=True)
