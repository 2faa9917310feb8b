"""Writing a pull into the index."""

import heapq
import json
import sqlite3
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from leat_tui.buses.features import Feature
from leat_tui.buses.protocol import Dialect, Progress, Pull
from leat_tui.model import clock
from leat_tui.model.asking import asks
from leat_tui.model.names import mentions
from leat_tui.model.needs.cues import cues_in
from leat_tui.model.query import fold
from leat_tui.model.record import PRIORITIES, acknowledged_ids, alias_of, conversation_of, payload_text
from leat_tui.store.database import JSON_LIST
from leat_tui.store.lanereader import Arrival, LaneReader
from leat_tui.store.ledger import Ledger, save_ledgers
from leat_tui.store.state import State
from leat_tui.store.trimmed import Trimmed, keep_trimmed

_REPORT_EVERY = 5000
# Records that are held before they are written, and that are read ahead from all lanes together.
_BATCH, _AHEAD = 1000, 5000
_ROWS_AT_ONCE = 40
_FAN_OUT_SECONDS = 10
# An author's last message: its words, tag and priority, its time, the n of its first copy, and who has had a copy.
_Previous = tuple[object, float, int, set[str]]
_NOTHING_BEFORE: _Previous = (None, 0, 0, set())
# sqlite3 binds None, a bool or bytes many times slower than an int, a str or a bytearray. So SQL makes the usual nulls.
_TEXT = "nullif(?, '')"
_VALUES = {
    "records": f"(?, ?, ?, ?, {_TEXT}, ?, ?, ?, ?, ?, ?, ?, "
    f"?, {_TEXT}, {_TEXT}, ?, {_TEXT}, {_TEXT}, {_TEXT}, ?, ?, nullif(?, 0), nullif(?, -1))",
    "bodies": "(?, ?)",
    "words": "(?, ?)",
    "refs": "(?, ?, ?)",
}


def set_meta(db: sqlite3.Connection, name: str, value: Any) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))


def _bump(db: sqlite3.Connection, name: str) -> None:
    db.execute("INSERT INTO meta VALUES (?, '1') ON CONFLICT (name) DO UPDATE SET value = value + 1", [name])


def _read_ahead(reader: LaneReader, count: int) -> Iterator[Arrival]:
    """Reading a run of one lane's records, and then adding a run, suits the processor's caches far better."""
    arrivals = iter(reader)
    while run := list(islice(arrivals, count)):
        yield from run


def _insert(db: sqlite3.Connection, table: str, rows: list[tuple[Any, ...]]) -> None:
    """Many rows to a statement, since starting one costs as much as writing a row."""
    places, odd = _VALUES[table], len(rows) % _ROWS_AT_ONCE
    db.executemany(f"INSERT INTO {table} VALUES {places}", rows[:odd])
    for at in range(odd, len(rows), _ROWS_AT_ONCE):
        values = list(chain.from_iterable(rows[at : at + _ROWS_AT_ONCE]))
        # OR FAIL spares SQLite a journal for undoing half a statement. The caller undoes everything.
        db.execute(f"INSERT OR FAIL INTO {table} VALUES {','.join([places] * _ROWS_AT_ONCE)}", values)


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
        # (n, full text, body) of each message whose cue words are still to be found.
        self._uncued: list[tuple[int, str, Any]] = []
        self._rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in _VALUES}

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
        fans_out, unwritten = self._dialect.can(Feature.FAN_OUT), self._rows["records"]
        lanes = [_read_ahead(reader, _AHEAD // len(readers) + 1) for reader in readers]
        for count, arrival in enumerate(heapq.merge(*lanes), 1):
            self._add(arrival, fans_out)
            done += len(arrival.text)
            if len(unwritten) >= _BATCH:
                self._flush()
            if not count % _REPORT_EVERY:
                progress(f"indexing {90 * done // total}%")
        self._flush()
        self._db.executemany(
            "UPDATE streams SET records = records + ?3, messages = messages + ?4, "
            "last_mark = max(last_mark, ?5), last_n = ?6, last_at = ?7 WHERE id = ?1 AND ?2",
            self._streams.values(),
        )

    def _add(self, arrival: Arrival, fans_out: bool) -> None:
        lane_clock, _, lane, mark, line, digest, time, record, text, is_ahead = arrival
        n = self._n = self._n + 1
        if lane_clock > self._at:
            self._at = max(self._at, min(lane_clock, self._now))
        at = self._at
        key = (lane, record.to, record.chan)
        stream = self._streams.get(key) or self._stream(key, conversation_of(record), record.sender)
        chat, words, rows = record.type == "message", record.text, self._rows
        stream[2] += 1
        stream[3] += chat
        stream[4], stream[5], stream[6] = mark if mark > stream[4] else stream[4], n, at
        body = record.fields.get("body")
        payload = payload_text(record) if type(body) is dict and body.get("payload") else ""
        full_text = f"{words}\n{payload}" if payload else words
        folded, priority, first = fold(full_text), PRIORITIES.index(record.priority), 0
        # Where records can differ in more than their words, only DMs with no parent or payload are copies.
        if fans_out or (record.to and chat and not (record.reply_to or payload)):
            first = self._first_of(arrival, n, (fold(words) if payload else folded, record.tag or None, priority))
        else:
            self._previous[record.sender] = _NOTHING_BEFORE
        rows["records"].append((
            n, stream[0], stream[1], record.sender, record.to,
            mark, line, int.from_bytes(digest, signed=True), at, lane_clock, time, record.seq,
            1 if chat else 0, "" if chat else record.type, record.key, record.id, alias_of(record),
            record.reply_to, record.tag,
            1 if chat and record.to and asks(words) else 0, priority, first, self._n_before if is_ahead else -1,
        ))  # fmt: skip
        rows["bodies"].append((n, bytearray(text)))
        if lane not in self._signed and record.fields.get("sig"):
            self._signed.add(lane)
            rows["refs"].append(("signed", lane, n))
        rows["words"].append((n, folded))
        if chat:
            self._uncued.append((n, full_text, body))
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

    def _first_of(self, arrival: Arrival, n: int, said: object) -> int:
        """The same words to another recipient, straight after, are the same message. 0 for any other."""
        record = arrival.record
        before = self._previous.get(record.sender) or self._last_indexed(record.sender)
        if before and before[0] == said and record.to not in before[3]:  # noqa: SIM102
            if arrival.clock - before[1] <= _FAN_OUT_SECONDS:
                self._previous[record.sender] = (said, arrival.clock, before[2], before[3] | {record.to})
                return before[2]
        self._previous[record.sender] = (said, arrival.clock, n, {record.to})
        return 0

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
        self._rows["refs"] += [("cue", word, n) for n, text, body in self._uncued for word in cues_in(text, body)]
        self._uncued.clear()
        for table, rows in self._rows.items():
            if rows:
                _insert(self._db, table, rows)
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
