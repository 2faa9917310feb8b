"""The newest messages of a full relay, to look at while the rest are being archived."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from leat_tui.buses.protocol import LaneChange
from leat_tui.buses.relay import wire
from leat_tui.buses.relay.files import MessageFile, Place, read_message
from leat_tui.model.jsontext import Damaged, encode_line

# A first build shows its spool once that holds more bytes than this, in no more lanes than this.
_BYTES, _LANES = 2_000_000, 50
_MOST_FILES = 20_000


def spool_newest(relay: Path, places: Iterable[Place], spool: Callable[[LaneChange], None]) -> dict[Place, MessageFile]:
    """Returns the files that it read. Archive them all, so that a real lane replaces each of these."""
    size = 0
    files: dict[Place, MessageFile] = {}
    lanes: dict[str, dict[tuple[str, str], bytes]] = {}
    for place in sorted(places, key=lambda place: place.name, reverse=True):
        if size > _BYTES or len(files) == _MOST_FILES:
            break
        if (author := wire.named_author(place.name)) and (author in lanes or len(lanes) < _LANES):
            with suppress(Damaged, FileNotFoundError):
                file = files[place] = read_message(relay, place)
                record, lines = wire.as_record(*place, file.message)[1], lanes.setdefault(author, {})
                # A post has a copy in many inboxes.
                if (key := (record["id"], record.get("to", ""))) not in lines:
                    lines[key] = encode_line(record)
                    size += len(lines[key])
    for author, lines in lanes.items():
        spool(LaneChange(wire.lane_name(author), b"".join(reversed(lines.values())), True))
    return files
