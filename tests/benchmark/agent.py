"""An agent that adds to a bus while the program watches it."""

import itertools
import os
import subprocess
import threading
import time
from contextlib import contextmanager

from tests.benchmark.corpus import directory_line, lane_path, leat_line
from tests.support.agents import git

_serials = itertools.count(0xF000_0000)


def _words():
    """A serial, a word to look for on screen, and a message that holds it."""
    serial = next(_serials)
    return serial, f"probe{serial:x}", f"probe{serial:x} The nightly build is green, and the deploy has started."


class DirectoryAgent:
    def __init__(self, bus, name, recipient):
        self._lane, self._name, self._recipient = bus / f"from-{name}.jsonl", name, recipient
        self._seq = self._lane.read_bytes().count(b"\n")
        self.newest = None

    def say(self):
        """Returns when the message was on the bus."""
        _, self.newest, text = _words()
        with self._lane.open("ab") as file:
            file.write(directory_line(self._name, self._recipient, text, self._seq, time.time()))
            self._seq += 1
            return time.monotonic()


class GitAgent:
    """Real git, in a clone that has only the agent's own lane checked out."""

    def __init__(self, bus, clone, name, channel):
        self._bus, self._clone, self._name, self._channel = bus, clone, name, channel
        self._lane, self._ref = lane_path(name, channel), bus / "refs/heads/main"
        git(clone.parent, "clone", "-q", "--shared", "--no-checkout", bus, clone)
        git(clone, "read-tree", "HEAD")
        git(clone, "checkout-index", self._lane)
        self._seq = (clone / self._lane).read_bytes().count(b"\n")
        self.newest = None

    def _commit(self, count, env=None):
        with (self._clone / self._lane).open("ab") as file:
            for _ in range(count):
                serial, word, text = _words()
                file.write(leat_line(self._name, f"#{self._channel}", text, self._seq, time.time(), serial))
                self._seq += 1
        identity = ["-c", f"user.name={self._name}", "-c", "user.email=agent@example.test"]
        for command in (["add", self._lane], [*identity, "commit", "-q", "-m", "message"]):
            subprocess.run(["git", *command], cwd=self._clone, env=env, check=True)
        return word

    def say(self):
        """Returns when the branch moved, which is a little before the push returns."""
        self.newest = self._commit(1)
        git(self._clone, "push", "-q", "origin", "HEAD:main")
        return time.monotonic() - (time.time() - self._ref.stat().st_mtime)

    @contextmanager
    def streaming(self, commits, each, apart):
        """Moves the branch every `apart` seconds. Yields the times so far; the rest land as one at the end.

        The commits are made beforehand: live pushes would be too slow, and would take the program's cores.
        """
        env, staged, moves = {**os.environ, "GIT_OBJECT_DIRECTORY": str(self._bus / "objects")}, [], []
        for _ in range(commits):
            word = self._commit(each, env)
            staged.append(git(self._clone, "rev-parse", "HEAD").stdout)
        done = threading.Event()

        def move(commit):
            lock = self._ref.with_suffix(".lock")
            lock.write_text(commit)
            moves.append(time.monotonic())
            lock.rename(self._ref)

        def play():
            start = time.monotonic()
            for number, commit in enumerate(staged[:-1]):
                if done.wait(start + number * apart - time.monotonic()):
                    break
                move(commit)

        player = threading.Thread(target=play)
        player.start()
        try:
            yield moves
        finally:
            done.set()
            player.join()
            move(staged[-1])
            self.newest = word
