"""A leat bus with an old history, and a reader and writer that count lines as Go leat and mcp-dispatch do."""

import json
from contextlib import suppress

from leat_tui.model import clock
from tests.cli.running import on
from tests.support.agents import Clone, git

OLD = clock.now() - 100 * clock.DAY
LANE, NEWS = "lanes/operator.jsonl", "channels/news/operator.jsonl"


class Tree(Clone):
    def __init__(self, path):
        self.path = path

    def push(self, author="agent"):
        git(self.path, "add", "-A")
        git(self.path, "commit", "-q", "--allow-empty", "-m", "traffic", author=author)


class Place:
    def __init__(self, url, repository, clone):
        self.url, self.repository, self.clone, self.do, self._time = url, repository, clone, on(url), OLD
        self.is_tree = isinstance(clone, Tree)

    @classmethod
    def in_tree(cls, tree):
        return cls(tree, tree, Tree(tree))

    def old(self, sender, target, text="", **options):
        """Write a record that is months old, a minute after the last. It is not pushed."""
        self._time += 60
        return self.clone.write(sender, target, text, at=self._time, **options)

    def news(self, count, start=0):
        texts = [f"news {number}" for number in range(start, start + count)]
        for text in texts:
            self.old("operator", "#news", text)
        self.clone.push("operator")
        return texts

    def update(self):
        if not self.is_tree:
            git(self.clone.path, "pull", "-q", "--rebase", "origin", "main")
        return self.clone.path

    def lines(self, lane):
        return (self.update() / lane).read_bytes().split(b"\n")

    def compact(self, *flags, **options):
        return self.do("compact", "--before", "30d", *flags, **options).rows[0]

    def texts(self, *flags):
        return self.do("log", *flags).texts

    @property
    def tip(self):
        return git(self.repository, "rev-parse", "main").stdout.strip()

    def check_sound(self):
        assert not [row for row in self.do("audit").rows if row["level"] == "finding"]
        assert self.do("log", "--skipped").rows == self.do("outbox").rows == []
        assert git(self.repository, "fsck", "--strict", "--no-dangling").stderr == ""


def records_of(lines):
    for line in lines:
        with suppress(ValueError):
            yield json.loads(line.strip())


class CountingReader:
    """Its cursor is the number of lines that it has passed in each lane, whatever they held."""

    def __init__(self):
        self.passed = {}

    def receive(self, folder, lane):
        with open(folder / lane, encoding="utf-8") as file:
            lines = list(file)
        start = self.passed.get(lane, 0)
        self.passed[lane] = max(start, len(lines))
        return [record["body"]["content"] for record in records_of(lines[start:])]


def next_seq(folder, lane):
    return sum(bool(line.strip()) for line in (folder / lane).read_text("utf-8").split("\n"))


def collected(folder, lane):
    """For each key, the body with the highest `seq`."""
    records = records_of((folder / lane).read_text("utf-8").split("\n"))
    return {record.get("key"): record["body"] for record in sorted(records, key=lambda one: (one["seq"], one["ts"]))}
