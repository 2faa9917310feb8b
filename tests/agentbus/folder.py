"""Agents that use an Agent Bus directory as the original does."""

import json

from leat_tui.model import clock


class Folder:
    def __init__(self, path):
        self.bus = path
        (path / "attachments").mkdir(parents=True, exist_ok=True)

    def lane(self, sender):
        file = self.bus / f"from-{sender}.jsonl"
        return [json.loads(line) for line in file.read_bytes().splitlines()] if file.exists() else []

    def say(self, sender, to, text, tag="", *, at=None):
        seq = lane[-1]["seq"] + 1 if (lane := self.lane(sender)) else 1
        ts = clock.stamp(clock.now() if at is None else at, "milliseconds")
        made = {"seq": seq, "ts": ts, "from": sender, "to": to, "tag": tag or None, "body": text}
        with open(self.bus / f"from-{sender}.jsonl", "a") as file:
            file.write(json.dumps(made) + "\n")
        return f"{sender}:{seq}"

    def cursor(self, reader, sender):
        return self.bus / f"cursor.{reader}.from-{sender}"

    def files(self):
        return {path.name: path.read_bytes() for path in self.bus.iterdir() if path.is_file()}
