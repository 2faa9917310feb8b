"""Writing a pull into the index."""

import heapq
import json
import sqlite3
from collections.abc import Callable
from typing import Any

from leat_tui.buses.features import Feature
from leat_tui.buses.protocol import Dialect, Progress, Pull
from leat_tui.model import clock
from leat_tui.model.asking import asks
from leat_tui.model.names import mentions
from leat_tui.model.needs.cues import cue_words
from leat_tui.model.query import fold
from leat_tui.model.record import PRIORITIES, acknowledged_ids, alias_of, conversation_of, payload_text
from leat_tui.store.database import JSON_LIST
from leat_tui.store.lanereader import Arrival, LaneReader
from leat_tui.store.ledger import Ledger, save_ledgers
from leat_tui.store.state import State
from leat_tui.store.trimmed import Trimmed, keep_trimmed

_BATCH = 5000
_FAN_OUT_SECONDS = 10
# An author's last message: its words, tag and priority, its time, the n of its first copy, and who has had a copy.
_Previous = tuple[object, float, int, set[str]]
_NOTHING_BEFORE: _Previous = (None, 0, 0, set())


def set_meta(db: sqlite3.Connection, name: str, value: Any) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))


def _bump(db: sqlite3.Connection, name: str) -> None:
    db.execute("INSERT INTO meta VALUES (?, '1') ON CONFLICT (name) DO UPDATE SET value = value + 1", [name])


class Indexer:
    """Writes one pull, inside the caller's transaction."""

    def __init__(
        self, db: sqlite3.Connection, dialect: Dialect, state: State | None, my_names: tuple[str, ...] = ()
    ) -> None:
        self._db, self._dialect, self._state, self._my_names = db, dialect, state, my_names
        last = db.execute("SELECT n, at FROM records ORDER BY n DESC LIMIT 1").fetchone() or (0, 0.0)
        # A removed record's n is not used again, so a view can never mistake another for it.
        highest = db.execute("SELECT value FROM meta WHERE name = 'highest'").fetchone()
        self._n, self._at = max(last[0], int(highest[0]) if highest else 0), last[1]
        self._now, self._n_before = clock.now(), self._n
        # The lanes whose first signed record of this pull has been noted.
        self._signed: set[str] = set()
        self._streams: dict[tuple[str, str, str], list[Any]] = {}
        self._previous: dict[str, _Previous] = {}
        self._rows: dict[str, list[tuple[Any, ...]]] = {"records": [], "bodies": [], "words": [], "refs": []}

    def write(self, pull: Pull, progress: Progress) -> list[str]:
        """Returns what to tell the user about lanes that were rewritten."""
        db, state = self._db, self._state
        ledgers = [Ledger(state, one.path, len(one.data) > 20_000) if state else None for one in pull.changes]
        readers = [LaneReader(db, self._dialect, *pair) for pair in zip(pull.changes, ledgers, strict=True)]
        self._merge(readers, progress)
        notices = [notice for reader in readers if (notice := self._finish_lane(reader))]
        if readers:
            set_meta(db, "problems", dict(db.execute("SELECT kind, count(*) FROM problems GROUP BY kind")))
        db.executemany(
            "INSERT INTO receipts VALUES (?, ?, ?, ?) "
            "ON CONFLICT (sender, reader, low) DO UPDATE SET high = max(high, excluded.high)",
            pull.receipts,
        )
        set_meta(db, "memo", pull.memo)
        set_meta(db, "facts", vars(pull.facts))
        set_meta(db, "highest", self._n)
        _bump(db, "revision")
        if state:
            # Before the index commits: a mark that a reader has seen must never be given out again.
            save_ledgers(state, [ledger for ledger in ledgers if ledger])
        return notices

    def _merge(self, readers: list[LaneReader], progress: Progress) -> None:
        total, done = max(1, sum(len(reader.change.data) for reader in readers)), 0
        first_of = self._first_of if self._dialect.can(Feature.FAN_OUT) else self._first_of_plain_dm
        for arrival in heapq.merge(*readers):
            self._add(arrival, first_of)
            done += len(arrival.text)
            if len(self._rows["records"]) >= _BATCH:
                self._flush()
                progress(f"indexing {90 * done // total}%")
        self._flush()
        self._db.executemany(
            "UPDATE streams SET records = records + ?3, messages = messages + ?4, "
            "last_mark = max(last_mark, ?5), last_n = ?6, last_at = ?7 WHERE id = ?1 AND ?2",
            self._streams.values(),
        )

    def _add(self, arrival: Arrival, first_of: Callable[[Arrival, int], int | None]) -> None:
        lane_clock, _, lane, mark, line, digest, time, record, text, is_ahead = arrival
        n = self._n = self._n + 1
        at = self._at = max(self._at, min(lane_clock, self._now))
        key = (lane, record.to, record.chan)
        stream = self._streams.get(key) or self._stream(key, conversation_of(record), record.sender)
        chat, words, rows = record.type == "message", record.text, self._rows
        stream[2] += 1
        stream[3] += chat
        stream[4:] = max(stream[4], mark), n, at
        rows["records"].append((
            n, stream[0], stream[1], record.sender, record.to or None,
            mark, line, int.from_bytes(digest, signed=True), at, lane_clock, time, record.seq,
            chat, None if chat else record.type, record.key or None, record.id, alias_of(record) or None,
            record.reply_to or None, record.tag or None,
            1 if chat and record.to and asks(words) else 0, PRIORITIES.index(record.priority), first_of(arrival, n),
            self._n_before if is_ahead else None,
        ))  # fmt: skip
        rows["bodies"].append((n, text))
        if lane not in self._signed and record.fields.get("sig"):
            self._signed.add(lane)
            rows["refs"].append(("signed", lane, n))
        payload = payload_text(record)
        rows["words"].append((n, fold(f"{words}\n{payload}" if payload else words)))
        if chat:
            rows["refs"] += [("cue", word, n) for word in cue_words(record)]
            if "@" in words:
                rows["refs"] += [("mention", name, n) for name in mentions(words)]
        elif record.type == "ack":
            rows["refs"] += [("ack", target, n) for target in set(acknowledged_ids(record))]

    def _stream(self, key: tuple[str, str, str], conversation: str, sender: str) -> list[Any]:
        """[id, conversation id, records added, messages added, last mark, last n, last at]."""
        db = self._db
        db.execute("INSERT OR IGNORE INTO conversations (key) VALUES (?)", [conversation])
        db.execute(
            "INSERT OR IGNORE INTO streams VALUES (NULL, ?, ?, ?, 0, 0, 0, 0, 0)", (conversation, key[0], sender)
        )
        ids = db.execute(
            "SELECT s.id, c.id FROM streams s, conversations c WHERE s.lane = ? AND s.conversation = ?2 AND c.key = ?2",
            (key[0], conversation),
        ).fetchone()
        self._streams[key] = [*ids, 0, 0, 0, 0, 0]
        return self._streams[key]

    def _first_of_plain_dm(self, arrival: Arrival, n: int) -> int | None:
        """Where records can differ in more than their words, only DMs with no parent or payload are copies."""
        record = arrival.record
        if record.to and record.type == "message" and not (record.reply_to or payload_text(record)):
            return self._first_of(arrival, n)
        self._previous[record.sender] = _NOTHING_BEFORE
        return None

    def _first_of(self, arrival: Arrival, n: int) -> int | None:
        """The same words to another recipient, straight after, are the same message."""
        record = arrival.record
        said = (fold(record.text), record.tag or None, PRIORITIES.index(record.priority))
        before = self._previous.get(record.sender) or self._last_indexed(record.sender)
        if before and before[0] == said and record.to not in before[3]:  # noqa: SIM102
            if arrival.clock - before[1] <= _FAN_OUT_SECONDS:
                self._previous[record.sender] = (said, arrival.clock, before[2], before[3] | {record.to})
                return before[2]
        self._previous[record.sender] = (said, arrival.clock, n, {record.to})
        return None

    def _last_indexed(self, sender: str) -> _Previous | None:
        last = self._db.execute(
            "SELECT w.text, r.tag, r.clock, coalesce(r.first, r.n), r.priority FROM records r "
            "JOIN words w ON w.n = r.n WHERE r.n = (SELECT max(last_n) FROM streams WHERE sender = ?) "
            "AND (? OR (r.chat AND r.recipient IS NOT NULL AND r.parent IS NULL))",
            [sender, self._dialect.can(Feature.FAN_OUT)],
        ).fetchone()
        if not last:
            return None
        told = self._db.execute("SELECT recipient FROM records WHERE n = ?1 OR first = ?1", [last[3]])
        return (last[0], last[1], last[4]), last[2], last[3], {name for (name,) in told}

    def _flush(self) -> None:
        for table, rows in self._rows.items():
            if rows:
                self._db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
                rows.clear()

    def _finish_lane(self, reader: LaneReader) -> str:
        db, path = self._db, reader.change.path
        sql = "INSERT OR REPLACE INTO lanes VALUES (?, ?, ?, ?, ?, ?)"
        db.execute(sql, (path, *reader.change.state, reader.lines, reader.clock))
        if reader.change.replaces:
            db.execute("DELETE FROM problems WHERE lane = ?", [path])
        self._rewrite(reader)
        if reader.has_known_marks:
            self._find_holes(path)
        db.executemany("INSERT OR REPLACE INTO problems VALUES (?, ?, ?, ?, ?)", reader.problems)
        if not (gone := len(reader.missing)):
            return ""
        return f"{path} was rewritten: {gone} of the records it had {'was' if gone == 1 else 'were'} removed or changed"

    def _rewrite(self, reader: LaneReader) -> None:
        db, path = self._db, reader.change.path
        db.executemany("UPDATE records SET line = ?, seq = ? WHERE n = ?", [(*k[:2], k[3]) for k in reader.kept])
        db.executemany("UPDATE bodies SET line = ?1 WHERE n = ?2 AND line != ?1", [k[2:] for k in reader.kept])
        if not reader.missing:
            return
        self._keep_trimmed(reader)
        gone = [(n,) for n in reader.missing.values()]
        for table in ("records", "bodies", "words"):
            db.executemany(f"DELETE FROM {table} WHERE n = ?", gone)
        db.executemany("UPDATE records SET first = NULL WHERE first = ?", gone)
        db.execute(
            "UPDATE streams SET (records, messages, last_mark, last_n, last_at) = ("
            "SELECT count(*), coalesce(sum(chat), 0), coalesce(max(mark), 0), coalesce(max(n), 0), "
            "coalesce(max(at), 0) FROM records WHERE stream = streams.id) WHERE lane = ?",
            [path],
        )
        _bump(db, "removals")

    def _keep_trimmed(self, reader: LaneReader) -> None:
        """Messages older than all that are left went in a compaction. Any other loss takes its answer along."""
        kept = json.dumps([n for *_, n in reader.kept])
        (oldest,) = self._db.execute(
            f"SELECT min(mark) FROM records WHERE chat AND n IN {JSON_LIST}", [kept]
        ).fetchone()
        if self._state and oldest:
            found = self._db.execute(
                "SELECT sender, id, coalesce(recipient, ''), coalesce(parent, ''), min(coalesce(time, at), at) "
                f"FROM records WHERE chat AND n IN {JSON_LIST}",
                [json.dumps([n for mark, n in reader.missing.items() if mark < oldest])],
            )
            keep_trimmed(self._state, map(Trimmed._make, found), self._my_names)

    def _find_holes(self, lane: str) -> None:
        sql = "SELECT coalesce(sum(records), 0), coalesce(max(last_mark), 0) FROM streams WHERE lane = ?"
        count, highest = self._db.execute(sql, [lane]).fetchone()
        self._db.execute("DELETE FROM holes WHERE lane = ?", [lane])
        if count < highest:
            self._db.execute(
                "INSERT INTO holes SELECT ?1, before + 1, mark - 1 FROM ("
                "SELECT mark, lag(mark, 1, 0) OVER (ORDER BY mark) AS before FROM records "
                "WHERE stream IN (SELECT id FROM streams WHERE lane = ?1)) WHERE mark > before + 1",
                [lane],
            )
