"""Records by the id in their body, which stays the same when a bridge carries them to another bus."""

from leat_tui.store.index import Entry, Index


def with_alias(index: Index, alias: str, sender: str) -> list[Entry]:
    return index.entries("r.alias = ? AND r.sender = ? LIMIT 50", alias, sender, hint="INDEXED BY by_alias")
