"""Buses of unusual shapes, and unusual ways to use one."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from tests.benchmark import buses
from tests.benchmark.corpus import Shape
from tests.benchmark.format_limits import one_branch, whole_lane_blobs
from tests.benchmark.scenarios import KEY_TARGETS, first, idle, launch, push, start_writing, typing
from tests.support.gitservers import GitDaemon, Relay


class Extra(NamedTuple):
    title: str
    shape: Shape
    run: Callable


def _basics(rig):
    first(rig, runs=1)
    launch(rig, runs=3)
    push(rig, runs=5)


def _history(rig):
    _basics(rig)
    rig.add("The `audit` command", [rig.command("audit")])


def _send(rig):
    """As the owner of the largest lane."""
    name, channel = rig.shape.writers[0]
    return rig.command("send", "--as", name, "--chan", channel, f"One more line, written at {time.time()}.")


def _big_lane(rig):
    push(rig, runs=3, target="")
    rig.add("The `send` command, to that lane", [_send(rig) for _ in range(2)])


def _bytes(rig):
    with closing(GitDaemon(rig.bus)) as daemon, closing(Relay(daemon)) as relay:
        rig.places, samples = [relay.url], []
        rig.index()
        for _ in range(3):
            before = relay.sent
            _send(rig)
            samples.append(relay.sent - before)
    rig.add("Bytes sent over git:// for one message", samples, "KB", "5 KB")


def _flood(rig):
    with rig.opened() as window:
        start_writing(window)
        with rig.agent.streaming(commits=90, each=5, apart=0.1) as moves:
            start, used = time.monotonic(), window.cpu_seconds()
            rig.add("A key in the composer", typing(window, 80), **KEY_TARGETS)
            rig.add("CPU", [(window.cpu_seconds() - used) / (time.monotonic() - start)], "%")
        rig.add("The last message, to the screen", [window.drawn(rig.newest, moves[-1]) - moves[-1]])
        rig.add("Memory afterwards", [window.memory()], "MB", "100 MB")


def _remote(rig):
    with closing(GitDaemon(rig.bus)) as daemon:
        rig.places = [daemon.url]
        first(rig, runs=1, targets=False)
        launch(rig, runs=3)
        # A remote is polled, and each push comes just after a poll, so this is close to the longest wait.
        push(rig, runs=3, target="")
        idle(rig)


def _directory(rig):
    _basics(rig)
    idle(rig)


def _ten(rig):
    rig.places += [buses.copy(rig.original, rig.shape, rig.folder / f"bus-{number}") for number in range(9)]
    idle(rig, target="2 %")


def extras(shrink=1):
    """`shrink` divides every size, to try the harness quickly."""
    usual, commits = 100_000 // shrink, 20_000 // shrink
    lanes = max(200, 2000 // shrink)
    # A bus that is nearly all one lane, by that lane's size in MB.
    sizes = {1: 2_900, 15: 44_000, 100: 290_000}
    one_lane = {mb: (f"one {mb / shrink:g} MB lane", Shape(n // shrink, one_lane=True)) for mb, n in sizes.items()}
    return {
        "history": Extra(f"{commits:,} commits", Shape(commits, commits=commits), _history),
        "big-lane": Extra(*one_lane[100], _big_lane),
        "bytes": Extra(*one_lane[15], _bytes),
        "lanes": Extra(f"{usual:,} in {lanes:,} lanes", Shape(usual, lanes), _basics),
        "flood": Extra(f"{usual:,}, 50 more a second", Shape(usual), _flood),
        "remote": Extra(f"{usual:,}, git://", Shape(usual), _remote),
        "directory": Extra(f"{usual:,}, directory", Shape(usual, directory=True), _directory),
        "ten": Extra("ten of 10,000", Shape(10_000), _ten),
        **{f"blob-{mb}": Extra(*bus, whole_lane_blobs) for mb, bus in one_lane.items()},
        "branch": Extra("1,000", Shape(1000), one_branch),
    }
