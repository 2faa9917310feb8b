"""The tables of the state file, as the steps that make them."""

# A released step never changes. A file's version is the number of steps that it has had.
MIGRATIONS = [
    """
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE ledger (lane TEXT, chunk INTEGER, prints BLOB NOT NULL, UNIQUE (lane, chunk));
    CREATE TABLE cursors (
        name TEXT, conversation TEXT, lane TEXT, delivered INTEGER NOT NULL, seen INTEGER NOT NULL,
        PRIMARY KEY (name, conversation, lane)) WITHOUT ROWID;
    CREATE TABLE owed_receipts (name TEXT, sender TEXT, seq INTEGER, PRIMARY KEY (name, sender, seq));
    CREATE TABLE subscriptions (name TEXT, chan TEXT, PRIMARY KEY (name, chan));
    CREATE TABLE drafts (name TEXT, conversation TEXT, draft TEXT NOT NULL, PRIMARY KEY (name, conversation));
    CREATE TABLE outbox (
        number INTEGER PRIMARY KEY AUTOINCREMENT, sender TEXT NOT NULL, draft TEXT NOT NULL,
        status TEXT NOT NULL, claim TEXT, error TEXT NOT NULL DEFAULT '', record_id TEXT NOT NULL DEFAULT '',
        seq INTEGER, reply_to TEXT NOT NULL, answers INTEGER);
    CREATE INDEX outbox_status ON outbox (status);
    CREATE INDEX outbox_record ON outbox (record_id);
    CREATE TABLE inbox (item INTEGER PRIMARY KEY, until REAL);
    """,
    """
    CREATE TABLE set_aside (
        turn INTEGER PRIMARY KEY, item INTEGER UNIQUE, version INTEGER NOT NULL, done_at REAL, snoozed_until REAL);
    INSERT INTO set_aside SELECT NULL, item, 1, CASE WHEN until > 0 THEN NULL ELSE -coalesce(until, 0) END,
        CASE WHEN until > 0 THEN until END FROM inbox;
    DROP TABLE inbox;
    CREATE TABLE gaps (
        name TEXT, conversation TEXT, lane TEXT, low INTEGER, high INTEGER,
        PRIMARY KEY (name, conversation, lane, low)) WITHOUT ROWID;
    CREATE TABLE trimmed (
        sender TEXT, id TEXT, recipient TEXT NOT NULL, parent TEXT NOT NULL, time REAL NOT NULL,
        PRIMARY KEY (sender, id)) WITHOUT ROWID;
    CREATE TABLE switches (kind TEXT, key TEXT, version INTEGER NOT NULL, value TEXT NOT NULL, UNIQUE (kind, key));
    CREATE TABLE sent_elsewhere (
        record_id TEXT, section TEXT, is_here INTEGER NOT NULL, reply_to TEXT NOT NULL, answers INTEGER,
        PRIMARY KEY (record_id, section)) WITHOUT ROWID;
    """,
    # From here on the ledger has rows of two sizes, and unused marks. An earlier leat-tui would write over marks.
    "SELECT 1",
]
