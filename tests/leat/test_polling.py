"""How often a server is asked, and by whom."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import pytest

from leat_tui.sync import polling
from leat_tui.sync.polling import Cadence, Fetch
from leat_tui.sync.watcher import Watcher
from leat_tui.sync.worker import Worker
from leat_tui.system.locks import locked
from tests.support.basics import wait_for
from tests.support.gitservers import GitDaemon
from tests.support.leatbus import configure, everything, indexed, open_session


class Counting(GitDaemon):
    """Each connection is one request. `answering` holds them up while it is clear."""

    def __init__(self, bus):
        self.requests, self.answering = [], threading.Event()
        self.answering.set()
        super().__init__(bus)

    def serve(self, connection):
        self.requests.append(1)
        self.answering.wait(30)
        super().serve(connection)


class Poller(Worker):
    def __init__(self, url):
        super().__init__(open_session(url, live=True), self._show)
        self.polls, self.texts, self.progress = [], [], set()
        pull = self.session.pull
        self.session.pull = lambda *given, **named: self.polls.append(pull(*given, **named)) or self.polls[-1]

    def _show(self):
        self.texts = indexed(self.session)
        self.progress.add(self.status.progress)


@pytest.fixture
def server(bus, agent, stack, join):
    agent.say("alice", "bob", "old")
    stack.callback((server := Counting(bus)).close)
    join(server.url).pull()
    server.requests.clear()
    return server


@pytest.fixture
def poller(server, stack):
    def poller():
        (one := Poller(server.url)).start()
        stack.callback(one.stop, wait=30)
        return one

    return poller


@pytest.mark.parametrize(("count", "least", "most"), [(1, 1, 1), (4, 0.2, 0.6)])
def test_the_pollers_of_one_home_ask_once(count, least, most, server, poller):
    configure(poll=0.1)
    pollers = [poller() for _ in range(count)]
    wait_for(lambda: all(len(one.polls) >= 10 for one in pollers))
    for one in pollers:
        one.stop(wait=30)
    assert least <= len(server.requests) / sum(len(one.polls) for one in pollers) <= most


def test_what_one_process_fetched_shows_in_another_at_once(server, poller, agent, join, monkeypatch):
    configure(poll=3600)
    monkeypatch.setattr("leat_tui.sync.worker.LOOK_SECONDS", 3600)
    # Without the help of the state's own events, which come before the index has the record.
    monkeypatch.setattr(Worker, "_state_written", lambda _: None)
    watches, watch = [], Watcher.watch
    monkeypatch.setattr(Watcher, "watch", lambda *given: watches.append(watch(*given)) or watches[-1])
    window = poller()
    wait_for(lambda: False in watches)
    agent.say("alice", "bob", "new")
    join(server.url).pull()
    wait_for(lambda: window.texts == ["old", "new"] and window.pause == 240)
    assert len(window.polls) == 1


def test_a_command_never_uses_a_fetch_that_began_before_it(server, agent, join):
    early, late = join(server.url), join(server.url)
    server.answering.clear()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(early.pull)
        wait_for(lambda: server.requests)
        second = pool.submit(late.pull, since=time.monotonic())
        server.answering.set()
    assert (len(server.requests), second.result().began > first.result().ended) == (2, True)
    agent.say("alice", "bob", "new")
    assert everything(early) == ["old", "new"]


def test_commands_share_a_fetch_that_began_after_them_unless_it_does_not_serve(server, join):
    started = time.monotonic()
    assert len({join(server.url).pull(since=started) for _ in range(4)}) == len(server.requests) == 1
    session = join(server.url)
    session.pull(since=started, thorough=True)
    assert len(server.requests) == 2
    session.index.discard()
    session.pull(since=started)
    assert indexed(session) == ["old"]


@pytest.mark.parametrize("damage", ["cut short", "from before a restart", "another view"])
def test_a_stamp_that_is_no_use_is_ignored(damage, server, join):
    session, started = join(server.url), time.monotonic()
    fetch = session.pull()
    if damage == "cut short":
        (session.cache / "fetched").write_bytes(b"\x01")
    elif damage == "another view":
        polling.LastFetch(session.cache, session.state.folder, "other").note(fetch, has_news=False)
    else:
        session.last_fetch.note(Fetch(started + 1e6, started + 1e6), has_news=False)
    session.pull(since=started)
    assert len(server.requests) == 2


def test_a_wait_for_another_poller_is_shown_only_when_it_is_long(server, poller, join, monkeypatch):
    monkeypatch.setattr("leat_tui.sync.worker._QUIET_WAIT", 3600)
    with locked(join(server.url).state.folder / "index.lock", 0, "testing"):
        window = poller()
        wait_for(lambda: window.texts)
        assert window.progress == {""}
        monkeypatch.setattr("leat_tui.sync.worker._QUIET_WAIT", 0)
        wait_for(lambda: "another leat-tui is indexing this bus" in window.progress)
    wait_for(lambda: window.status.synced and not window.status.progress)


@pytest.mark.parametrize(
    ("place", "poll", "round_trip", "pauses"),
    [
        ("git://127.0.0.1/bus", 3, 0.01, (3, 0.2, 3, 9)),
        ("git://127.0.0.1/bus", 3, 0.25, (3, 1, 3, 9)),
        ("git://127.0.0.1/bus", 3, 2, (3, 3, 3, 9)),
        ("git://127.0.0.1/bus", 60, 0.01, (60, 4, 60, 60)),
        ("https://github.com/team/bus", 3, 0.01, (3, 1, 3, 9)),
        ("git@github.com:team/bus.git", 3, 0.01, (3, 1, 3, 9)),
        ("ssh://git@ssh.github.com:443/team/bus", 3, 0.01, (3, 1, 3, 9)),
        ("git://127.0.0.1/github.com/bus", 3, 0.01, (3, 0.2, 3, 9)),
        ("", 3, 0.01, (3, 3, 3, 3)),
    ],
)
def test_the_pause_at_first_when_live_afterwards_and_idle(place, poll, round_trip, pauses, bus, join, monkeypatch):
    """Nothing is pulled, so no host is reached."""
    configure(poll=poll)
    session, now, found = join(place or bus), [0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    cadence = Cadence()
    for took in (9, round_trip, 5):
        cadence.fetched(Fetch(0, took))
    for now[0], last_n in [(0, 7), (700, 8), (731, 8), (1301, 8)]:
        cadence.indexed(last_n)
        found.append(cadence.pause(session.bus, is_remote=bool(session.last_fetch)))
    assert tuple(found) == pauses


@pytest.mark.parametrize(
    ("gains", "gap", "rest"),
    [([1] * 3, 0.05, 0), ([1] * 20, 1, 0), ([1] * 20, 0.05, 0.3), ([40] * 20, 0.8, 0.7), ([1] * 19 + [9000], 1, 0)],
    ids=["a few", "steady", "a flood", "too fast to read", "a backlog"],
)
def test_pulls_rest_only_in_a_flood(monkeypatch, gains, gap, rest):
    cadence = Cadence()
    for step, n in enumerate(accumulate([0, *gains])):
        monkeypatch.setattr("time.monotonic", lambda step=step: 100 + step * gap)
        cadence.indexed(n)
    assert max(0, cadence.rests_until - 100 - len(gains) * gap) == pytest.approx(rest)
