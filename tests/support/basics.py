"""Running the command, and waiting on conditions."""

import json
import os
import shutil
import subprocess
import sys
import time
from typing import NamedTuple

import pytest

COMMAND = [sys.executable, "-m", "leat_tui"]


def require(*programs):
    """The path of the first. Skips the test, saying why, if any is missing."""
    paths = [shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") for name in programs]
    if None in paths:
        pytest.skip(f"needs {programs[paths.index(None)]}, which is not installed")
    return paths[0]


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.split("\n") if line]

    @property
    def texts(self):
        return [row["text"] for row in self.rows]


def leat(*arguments, code=0, stdin=b"", env=None, cwd=None):
    """Run the real command. `code=None` accepts any exit code; a traceback is never accepted."""
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    argv = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(argv, input=stdin, capture_output=True, env={**os.environ, **(env or {})}, cwd=cwd)
    ran = Ran(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in ran.err, ran.err
    assert code in (None, ran.code), ran
    return ran


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return found
