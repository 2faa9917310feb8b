"""Records as a file to keep."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from leat_tui.desk.threads import linked
from leat_tui.errors import LeatError
from leat_tui.model.record import as_json
from leat_tui.render.plain import as_markdown, markdown_title
from leat_tui.render.safe import safe_json
from leat_tui.store.index import Entry
from leat_tui.sync.session import Session


def export_lines(entries: Iterable[tuple[Session, Entry]], title: str, jsonl: bool) -> Iterator[str]:
    if not jsonl:
        yield markdown_title(title)
    for session, entry in entries:
        record = linked(session, entry).record
        yield safe_json(as_json(record)) if jsonl else as_markdown(record, session.config.utc)


def write_export(path: Path, lines: Iterable[str]) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.writelines(line + "\n" for line in lines)
    except FileExistsError:
        raise LeatError(f"{path} already exists, so it was left as it is") from None
