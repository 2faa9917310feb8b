"""One bus and its stores, under the names I use there."""

import random
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from leat_tui.buses.address import connect_bus
from leat_tui.buses.environment import variable
from leat_tui.buses.protocol import Bus, BusContext, Progress, Request, quiet
from leat_tui.disk import locked
from leat_tui.errors import Contended, IndexDamaged, NoAccess, Refused, StoreError, UsageError, cause
from leat_tui.model import clock
from leat_tui.model.draft import Draft
from leat_tui.model.names import check_name, members
from leat_tui.model.record import PRIORITIES
from leat_tui.store.cursors import Cursors, Place
from leat_tui.store.index import Index
from leat_tui.store.outbox import Outbox
from leat_tui.store.state import State
from leat_tui.sync.locate import Setup, Target

if TYPE_CHECKING:
    from leat_tui.sync.child import Child

_LINE_BREAK = re.compile("[\n\r\x0b\x0c\x85\u2028\u2029]")


@contextmanager
def file_errors() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise NoAccess(cause(error)) from None
    except OSError as error:
        raise StoreError(cause(error)) from None


class Session:
    """Any thread may use the stores. Only one at a time may reach the bus."""

    def __init__(self, setup: Setup, target: Target, *, live: bool = False) -> None:
        self.setup, self.config, self.target, self._live = setup, setup.config, target, live
        self.address, self.names, self.title = target
        self.key, self.dialect = self.address.key, self.address.dialect
        self.cache = setup.home.cache / self.key
        with file_errors():
            self.state = State(setup.home.state / self.key, skip_ledger_check=live)
            self.index = Index(self.cache / "index", self.dialect, self.state.get("identity"))
        self.outbox, self.cursors = Outbox(self.state), Cursors(self.state)
        self.notices = self.state.notices
        self.first_pull: Child | None = None

    @cached_property
    def bus(self) -> Bus:
        return connect_bus(BusContext(self.address, self.cache, self.state, self.config, self._live))

    def begin_first_pull(self) -> None:
        """Have a child index a new local bus on another core, while the screen is still being imported."""
        if not self.index.file and self.address.location.startswith("/"):
            from leat_tui.sync.child import Child

            self.first_pull = Child(self, "pull")

    @property
    def name(self) -> str:
        return self.names[0]

    def name_in(self, conversation: str) -> str:
        """The name under which I read and write there."""
        ends = members(conversation)
        return next((name for name in self.names if name in ends), self.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if "bus" in self.__dict__:
            self.bus.close()
        self.index.close()
        self.state.close()

    def pull(
        self,
        progress: Progress = quiet,
        *,
        budget: int | None = None,
        wait: float = 600,
        thorough: bool = False,
    ) -> None:
        """Fetch, and index what is new."""
        from leat_tui.store.build import apply_pull

        index = self.index
        with file_errors(), locked(self.state.folder / "index.lock", wait, "indexing this bus"):
            index.reopen()
            if index.trouble:
                raise index.trouble
            # Only what was sent before the fetch began can be missed from it.
            sent = self.outbox.record_ids("sent", "vanished")
            misdated, fell_from = self._clock_check()
            lanes, memo = index.lanes(), index.meta("memo", {})
            if afresh := misdated or not index.complete:
                lanes, memo = {}, {}
                if index.was_damaged:
                    self.notices.append("the index was damaged, and is being rebuilt from the bus")
            index.was_damaged = False
            pull = self.bus.pull(Request(lanes, memo, progress, budget, thorough))
            pull.afresh |= afresh
            self.notices += pull.notices + apply_pull(index, self.state, self.bus, pull, progress)
            self.state.set("clock fell from", fell_from)
            self.state.set("kind", self.address.kind)
            self._settle_sent(sent)
            if self.dialect.can("shared cursors"):
                self._adopt_shared_cursors()

    def _clock_check(self) -> tuple[bool, float | None]:
        """Whether the index was dated by a wrong clock, and the time that the clock has fallen back from.

        Its dates never fall, so it is rebuilt when the clock goes back, and again if the clock returns.
        """
        newest = self.index.value("SELECT at FROM records ORDER BY n DESC LIMIT 1") or 0
        if newest > clock.now() + clock.HOUR:
            return True, newest
        fell_from = self.state.get("clock fell from")
        return (True, None) if fell_from and clock.now() >= fell_from else (False, fell_from)

    def _settle_sent(self, sent: list[tuple[int, str, str]]) -> None:
        """Look for our own messages in the index, and all of them again when it has lost records."""
        removals = [self.index.file, self.index.meta("removals", 0)]
        # A server that numbers records may list them late, or hide them for a changed phrase.
        can_lose = not self.dialect.can("numbered")
        if recheck := can_lose and self.state.get("checked removals") != removals:
            sent = sent + self.outbox.record_ids("seen")
        present = {one for one in sent if self.index.value("SELECT 1 FROM records WHERE id = ?", one[1])}
        if not self.index.complete:
            # Another thread found it damaged meanwhile, so what it lacks means nothing.
            raise IndexDamaged("the index was damaged, and is being rebuilt")
        self.outbox.settle([number for number, _, status in present if status != "seen"], "seen")
        if gone := [one[0] for one in sent if can_lose and one not in present and one[2] != "vanished"]:
            self.outbox.settle(gone, "vanished")
            self.notices.append(
                f"{len(gone)} of your messages vanished from the bus when it was rewritten. "
                "The outbox offers to send them again"
            )
        if recheck:
            self.state.set("checked removals", removals)

    def _adopt_shared_cursors(self) -> None:
        """What the original delivered to one of my names is read here too."""
        cursors, reached = self.cursors.of(self.names), {}
        for name in self.names:
            for stream, conversation, lane, last_mark, high in self.index.rows(
                "SELECT s.id, s.conversation, s.lane, s.last_mark, c.high FROM receipts c "
                "JOIN streams s ON s.sender = c.sender AND instr(s.conversation, c.reader) WHERE c.reader = ?",
                name,
            ):
                place = Place(name, conversation, lane)
                delivered = cursors[place].delivered if place in cursors else 0
                sql = "SELECT mark FROM records WHERE stream = ? AND mark > ? AND seq <= ? AND recipient = ?"
                if last_mark > delivered and (
                    mark := self.index.value(f"{sql} ORDER BY mark DESC LIMIT 1", stream, delivered, high, name)
                ):
                    reached[place] = mark
        self.cursors.advance(reached, on_screen=False)

    def send_receipts(self) -> None:
        """Only ever for my own names: watching is invisible."""
        batch = 10**9 if self.dialect.can("shared cursors") else 10
        for name in self.names:
            for sender, seqs in self.cursors.owed_receipts(name).items():
                for start in range(0, len(seqs), batch):
                    with file_errors():
                        self.bus.acknowledge(name, sender, seqs[start : start + batch])
                    self.cursors.receipts_sent(name, sender, seqs[start : start + batch])

    def checked(self, draft: Draft) -> Draft:
        """The draft as it would be queued. Raises if this bus could never take it."""
        check_name(draft.sender)
        if bool(draft.to) == bool(draft.chan):
            raise UsageError("a message goes to exactly one of a name or a channel")
        for feature, wanted in [
            ("channels", draft.chan),
            ("priority", draft.priority != "normal"),
            ("expiry", draft.ttl),
            ("state", draft.verbatim or draft.type != "message"),
        ]:
            if wanted:
                self.dialect.require(feature)
        check_name(draft.to or draft.chan, "name" if draft.to else "channel")
        if draft.priority not in PRIORITIES:
            raise UsageError(f"{draft.priority!r} is not a priority: use {', '.join(PRIORITIES)}")
        if draft.ttl is not None and not (type(draft.ttl) is int and 0 <= draft.ttl < 2**53):
            raise UsageError("the ttl must be a whole number of seconds, 0 or more")
        if _LINE_BREAK.search(draft.tag + draft.key + draft.type) or not draft.type:
            raise UsageError("a tag, key or type is one line, and a type is not empty")
        if not draft.verbatim and not draft.text.strip():
            raise UsageError("the message is empty")
        draft = replace(draft, sealed=self.dialect.can("sealing") and bool(variable("AGENT_BUS_KEY")))
        self.dialect.check(draft)
        return draft

    def queue(
        self, drafts: Sequence[Draft], answers: int | None = None, typed_in: tuple[str, str] | None = None
    ) -> list[int]:
        return self.outbox.add([self.checked(draft) for draft in drafts], answers, typed_in)

    def flush(self, patience: float) -> None:
        """Empty the outbox in order, trying again through lost races for `patience` seconds."""
        deadline = time.monotonic() + patience
        if not self.outbox.posts():
            return
        with file_errors(), locked(self.state.folder / "outbox.lock", patience, "sending"):
            one_by_one, losses = False, 0
            while posts := self.outbox.posts():
                posts = posts[:1] if one_by_one else posts
                try:
                    self.bus.deliver(posts, self.outbox)
                except Refused as refusal:
                    # Find which message of a batch was unwelcome, so that the others still go.
                    if len(posts) == 1:
                        self.outbox.refuse(posts[0].number, str(refusal))
                    one_by_one = True
                except Contended as lost:
                    losses += 1
                    pause = lost.retry_after or random.uniform(0, min(0.15, 0.01 * losses))
                    if time.monotonic() + pause > deadline:
                        raise
                    time.sleep(pause)
        self.state.set("kind", self.address.kind)
