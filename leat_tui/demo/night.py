"""A night's history for the demo. Its situations are only written here: the real rules find them."""

import random
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from leat_tui.model import clock
from leat_tui.model.draft import Draft

HOURS = 9
WORKERS = ["builder-1", "builder-2", "scout", "scribe", "design"]
_PARTS = [
    "tile cache", "route planner", "sluice monitor", "legend renderer", "flow sensor feed", "search index",
    "export job", "tide tables", "map sync", "login form", "weir alarms", "survey import",
]  # fmt: skip
_FILES = ["cache.py", "routes.rs", "legend.tsx", "sensors.go", "tides.sql", "sync.py", "alarms.rs", "import.py"]
_TASKS = [
    "Take the {part} next. The failing case is in `tests/{file}`.",
    "The {part} is yours: aim for under {ms} ms at the 95th percentile.",
    "Review PR #{pr} when you're free. It touches the {part}.",
]
_REPORTS = [
    "PR #{pr} is up: the {part} now retries with back-off. {tests} tests pass.",
    "Found it: `{file}` read the config twice. The {part} is down to {ms} ms.",
    "Reviewed PR #{pr}. One note on naming in `{file}`, otherwise good to merge.",
    "The {part} is done, with {tests} tests green on a clean clone.",
]
_POSTS = [
    ("builds", "Build {pr} passed: {tests} tests in {ms} s."),
    ("builds", "Merged PR #{pr} ({part}) into main."),
    ("general", "Starting on the {part}. I'll be in `{file}` for a while."),
    ("general", "Notes on the {part} are in the wiki now."),
]


def _draft(at: float, sender: str, target: str, text: str = "", **details: Any) -> Draft:
    to, chan = ("", target[1:]) if target.startswith("#") else (target, "")
    return Draft(sender, to, chan, text, created=at, **details)


def _link(draft: Draft) -> str:
    return "msg-" + draft.token[12:20]


def _state(at: float, sender: str, role: str, doing: str) -> Draft:
    return _draft(at, sender, "#status", type="presence", key="now", verbatim=True, body={"role": role, "doing": doing})


def chatter(chance: random.Random, at: float, workers: list[str]) -> list[Draft]:
    """One ordinary exchange, starting at `at`."""
    worker, pr = chance.choice(workers), chance.randrange(100, 999)
    words = {"part": chance.choice(_PARTS), "file": chance.choice(_FILES), "pr": pr}
    words |= {"ms": chance.randrange(12, 90), "tests": chance.randrange(180, 420)}
    if chance.random() < 0.45:
        chan, text = chance.choice(_POSTS)
        return [_draft(at, worker, f"#{chan}", text.format(**words))]
    task = _draft(at, "lead", worker, chance.choice(_TASKS).format(**words), tag=f"PR-{pr}")
    report = _draft(at + chance.uniform(20, 80), worker, "lead", chance.choice(_REPORTS).format(**words), tag=task.tag)
    return [task, replace(report, reply_to=_link(task)) if chance.random() < 0.3 else report]


def _situations(start: float, me: str) -> Iterator[Draft]:
    def at(hours: float) -> float:
        return start + hours * clock.HOUR

    yield _draft(
        at(-0.2), "lead", "#general", "This is the leat-tui demo. Everyone here is scripted, and the bus is temporary."
    )
    yield _draft(
        at(-0.1),
        me,
        "lead",
        "I'm off for the night. Keep going on the mill-map release, and leave me anything you can't decide.",
    )
    for name, role in (
        ("lead", "lead"),
        ("builder-1", "builder"),
        ("builder-2", "builder"),
        ("scout", "research"),
        ("scribe", "docs"),
        ("design", "design"),
    ):
        yield _state(at(-0.15), name, role, "planning")
    yield _draft(at(1.4), "scribe", me, "The release notes say *beta*. Shall I drop that word for 2.0?", tag="release")
    yield _draft(at(2.0), "deploy-4101", "#ops", "Staging is on build 212.")
    yield _draft(
        at(2.5), "builder-2", "archivist", "Can you restore the 2019 survey tiles? The import needs them.", tag="survey"
    )
    yield _draft(at(0.5), "archivist", "#ops", "Cold storage check finished: 41 of 41 volumes readable.")
    yield _draft(
        at(3.1),
        "design",
        "#general",
        f"Two legend styles are ready. @{me} which do you prefer, hatched or solid?",
        tag="legend",
    )
    for turn in range(4):
        yield _draft(at(3.6) + turn * 40, "reviewer", "tester", "Thanks! Standing by.")
        yield _draft(at(3.6) + turn * 40 + 20, "tester", "reviewer", "Acknowledged, standing by.")
    for turn in range(3):
        for hop, (sender, to) in enumerate((("triage", "router"), ("router", "oncall"), ("oncall", "triage"))):
            yield _draft(
                at(5.0) + turn * 90 + hop * 30, sender, to, "Not mine. Passing ticket 77 along.", tag="ticket-77"
            )
    yield _draft(at(4.4), "deploy-5230", "#ops", "Restarted. Staging is on build 231.")
    yield _draft(
        at(5.5),
        "scout",
        "envoy",
        "The tide data has two licences, CC-BY and a paid feed. Which may we ship?",
        tag="licence",
    )
    yield _state(at(6.0), "builder-1", "builder", "migrating the tile schema")
    yield _state(at(6.8), "scout", "research", "waiting on a licence answer")
    plan = "The migration is ready, and ran in 4 s on a copy:\n```sql\nALTER TABLE tiles DROP COLUMN legacy_zoom;\n```"
    yield (ready := _draft(at(8.72), "builder-1", "#ops", plan, tag="migration"))
    yield (
        ask := _draft(
            at(8.76),
            "lead",
            "#ops",
            "Good. That drop can't be undone, so it needs a human.",
            tag="migration",
            reply_to=_link(ready),
        )
    )
    question = "May I run the migration on **production**? It drops `legacy_zoom`, which nothing has read for 90 days."
    yield _draft(at(8.8), "builder-1", me, question, tag="migration", priority="urgent", reply_to=_link(ask))
    yield _draft(at(8.86), "scout", "#general", "地図の凡例を日本語に翻訳しました。 The German one is next: Grüße 🌱")
    yield _draft(at(8.9), "lead", me, "Morning. The night went well, and nothing is blocked but the migration.")


def night(end: float, me: str, exchanges: int = 400) -> list[Draft]:
    chance, start = random.Random(7), end - HOURS * clock.HOUR
    drafts = list(_situations(start, me))
    for _ in range(exchanges):
        hour = min(
            max(chance.gauss(chance.choice([1, 1, 4.5, 7.5]), 0.9), chance.uniform(0, 0.3)), chance.uniform(8, 8.68)
        )
        drafts += chatter(chance, start + hour * clock.HOUR, WORKERS)
    return sorted(drafts, key=lambda draft: draft.created)
