"""Which records belong together, and who has received one."""

from dataclasses import replace

from leat_tui.errors import LeatError
from leat_tui.model.record import alias_of
from leat_tui.store.database import marks
from leat_tui.store.index import Entry
from leat_tui.sync.session import Session

_LONGEST_CHAIN = 5000


def require_record(session: Session, record_id: str) -> Entry:
    entry = session.index.find(record_id)
    if entry is None:
        raise LeatError(f"there is no record with the id {record_id!r} on {session.address.label}")
    return entry


def linked(session: Session, entry: Entry) -> Entry:
    """With `reply_to` filled in from our own memory, on a bus whose records can't hold it."""
    record = entry.record
    if session.dialect.can("reply field") or not (parent := session.outbox.parent_of(record.id)):
        return entry
    return replace(entry, record=replace(record, reply_to=parent, fields={**record.fields, "reply_to": parent}))


def thread(session: Session, entry: Entry) -> list[int]:
    """Everything tied to this record by replies, or by its tag or its ancestors', across all lanes."""
    index = session.index
    parents = {} if session.dialect.can("reply field") else session.outbox.links()
    children: dict[str, list[str]] = {}
    for child, parent in parents.items():
        children.setdefault(parent, []).append(child)
    found: set[int] = set()
    tags: set[str] = set()
    columns = "SELECT n, id, alias, parent, tag FROM records"
    frontier = index.rows(f"{columns} WHERE n = ?", entry.n)
    for _ in range(_LONGEST_CHAIN):
        frontier = [row for row in frontier if row[0] not in found]
        if not frontier:
            break
        found.update(row[0] for row in frontier)
        names = [name for row in frontier for name in row[1:3] if name]
        related = [row[3] or parents.get(row[1]) for row in frontier]
        related += [child for name in names for child in children.get(name, ())]
        new_tags = {row[4] for row in frontier if row[4]} - tags
        tags |= new_tags
        frontier = []
        ids = [name for name in related if name]
        for column, wanted in (("parent", names), ("id", ids), ("alias", ids), ("tag", list(new_tags))):
            for start in range(0, len(wanted), 500):
                some = wanted[start : start + 500]
                frontier += index.rows(f"{columns} WHERE {column} IN ({marks(some)})", *some)
    return sorted(found)


def copies(session: Session, entry: Entry) -> list[Entry]:
    """A message sent to several is a record for each. These are all of them, from the first."""
    if not session.dialect.can("fan-out"):
        return [entry]
    return [entry, *session.index.entries("r.first = ? ORDER BY r.n", entry.n)]


def acknowledgers(session: Session, entry: Entry) -> list[str]:
    """Only its addressee can acknowledge a DM."""
    record = entry.record
    found = session.index.rows(
        "SELECT DISTINCT r.sender FROM refs CROSS JOIN records r ON r.n = refs.n "
        "WHERE refs.kind = 'ack' AND refs.target IN (?, ?) AND refs.target != ''",
        record.id,
        alias_of(record),
    )
    return sorted(name for (name,) in found if name == record.to or (record.chan and name != record.sender))
