"""What is measured on a bus of each size."""

import random
import re
import shutil
import string
import time

from tests.benchmark.corpus import COMMON, JAPANESE, RARE, SECONDS_APART
from tests.benchmark.hook import hook
from tests.benchmark.rig import SYNCED
from tests.support.terminal import BACKSPACE, END, ENTER, ESCAPE, PAGE_UP, TAB, ctrl

KEY_TARGETS = {"unit": "ms", "target": "20 ms", "p95": "50 ms"}
_chance = random.Random(1)


def _pause(seconds=0.06):
    """Uneven, so that keys fall in every phase of a sync and of the frame timer."""
    time.sleep(seconds * _chance.uniform(0.5, 1.5))


def _page_ups(window, count):
    samples = []
    for _ in range(count):
        samples.append(window.latency_to_new_text(PAGE_UP))
        _pause()
    return samples


def start_writing(window):
    window.latency(ctrl("k") + "#general" + ENTER + END + "i", "Enter sends")
    # The draft that an earlier window left.
    window.send(BACKSPACE * 100)
    window.rest()


def typing(window, count):
    """No more than fit on the composer's first line."""
    typed, samples = "zq", []
    window.latency(typed, typed)
    for _ in range(count):
        _pause()
        typed += _chance.choice(string.ascii_lowercase)
        samples.append(window.latency(typed[-1], typed[-8:]))
    return samples


def _ask_for_time(window, moment):
    window.latency(":", "Enter accepts")
    window.send(time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)))
    window.rest()


def first(rig, runs=3, targets=True):
    """Only the last run is left to finish its index."""
    shown = []
    for run in range(runs):
        shutil.rmtree(rig.home, ignore_errors=True)
        rig.report.sample_e()
        with rig.launch() as window:
            shown.append(window.drawn(rig.newest, seconds=300) - window.started)
            if run < runs - 1:
                continue
            target = "4 E" if rig.shape.messages <= 100_000 else "15 E"
            rig.add("First launch, to the newest messages", shown, target=target * targets)
            keys = []
            while len(keys) < 30 and not window.has_drawn(SYNCED):
                keys.append(window.latency_to_new_text(PAGE_UP))
                _pause(0.15)
            rig.add("Page up while indexing", keys, "ms")
            rig.add("First launch, to a whole index", [window.drawn(SYNCED, seconds=600) - window.started])
            window.rest()
            rig.add("Memory, once indexed", [window.memory()], "MB", "100 MB")
    rig.add("Disk used", [rig.disk_used()], "MB")


def launch(rig, runs=9):
    rig.index()
    samples = []
    for _ in range(runs):
        rig.report.sample_e()
        with rig.launch() as window:
            samples.append(window.drawn(rig.newest) - window.started)
    rig.add("Launch, to the newest messages", samples, target="1.5 E")


def push(rig, runs=7, target="0.6 E"):
    samples = []
    with rig.opened() as window:
        for _ in range(runs):
            start, landed = time.monotonic(), rig.agent.say()
            samples.append(window.drawn(rig.newest, start, seconds=90) - landed)
            window.rest()
        rig.add("An agent's message, to the screen", samples, target=target)
        rig.add(f"Memory, after {runs} messages", [window.memory()], "MB", "100 MB")


def keys(rig):
    with rig.opened() as window:
        with rig.agent.streaming(commits=16, each=1, apart=0.25):
            rig.add("Page up during sync", _page_ups(window, 40), **KEY_TARGETS)
        start_writing(window)
        with rig.agent.streaming(commits=20, each=1, apart=0.25):
            rig.add("A key in the composer during sync", typing(window, 60), **KEY_TARGETS)
        window.drawn(rig.newest)
        window.rest()
        rig.add("Memory, after paging, typing and traffic", [window.memory()], "MB", "100 MB")


def panes(rig):
    with rig.opened() as window:
        window.send("|-" + TAB + "-")
        window.rest()
        assert window.wait_for(lambda text: text.count("◫") == 4, 5)
        # Past what the one tall pane had shown.
        window.send(PAGE_UP * 6)
        window.rest()
        rig.add("Page up with four panes", _page_ups(window, 30), "ms", "20 ms")


def jump(rig, runs=5):
    samples = []
    with rig.opened() as window:
        for run in range(runs):
            _ask_for_time(window, rig.ends - rig.shape.messages * SECONDS_APART * (run + 0.5) / runs)
            samples.append(window.latency_to_new_text(ENTER))
    rig.add("Jump to a time", samples, "ms", "50 ms")


def search(rig, runs=3):
    with rig.opened() as window:
        for kind, term in (("a rare term", RARE), ("a common term", COMMON), ("Japanese", JAPANESE)):
            samples = []
            for _ in range(runs):
                window.latency("/", "in everything")
                for key in term[:-1]:
                    window.send(key)
                    _pause()
                samples.append(window.latency(term[-1], rf"/{re.escape(term)} \([1-9]"))
                window.latency(ESCAPE, "▶ All traffic")
            rig.add(f"Search of everything, {kind}, from the last key", samples, target="0.5 s")


def desk(rig, runs=3):
    with rig.opened() as window:
        for what, key, wanted in (
            ("Open the inbox", "I", r"Inbox +[1-9][\d,]* need"),
            ("Open the board", "B", "LAST ACTIVE"),
        ):
            samples = []
            for _ in range(runs):
                samples.append(window.latency(key, wanted))
                window.latency("a", "▶ All traffic")
                window.rest()
            rig.add(what, samples, "ms", "100 ms")
        samples = []
        window.latency("D", "▶ Digest")
        for run in range(runs):
            window.rest()
            _ask_for_time(window, rig.ends - 86_400 - 60 * run)
            samples.append(window.latency(ENTER, "NEEDS YOU"))
        rig.add("A day's digest", samples, target="1 s")


def idle(rig, target="1 %"):
    with rig.opened() as window:
        time.sleep(1)
        rig.add("Idle CPU", [window.cpu_share(5) for _ in range(2)], "%", target)
        rig.add("Memory, idle", [window.memory()], "MB", "100 MB" * (len(rig.places) == 1))


SCENARIOS = {one.__name__: one for one in (first, launch, idle, jump, search, desk, panes, push, keys, hook)}
