"""Reading many lines of JSON. It is apart from `jsontext` because importing msgspec would slow every launch."""

from typing import Any

import msgspec

from leat_tui.model.jsontext import MAX_RECORD_BYTES, objects_in

_Plain = str | int | float | bool | None
_Flat = _Plain | list[_Plain] | dict[str, _Plain]
# Only so deep that the limit on nesting needs no check.
_decode = msgspec.json.Decoder(dict[str, _Plain | list[_Plain] | dict[str, _Flat]]).decode


def quick_objects_in(line: bytes) -> list[dict[str, Any]]:
    """The same as `objects_in`, in a third of the time for a line that is one strict and shallow object."""
    try:
        if len(line) <= MAX_RECORD_BYTES:
            return [_decode(line)]
    except (ValueError, msgspec.DecodeError):  # In msgspec 0.19, the second is no ValueError.
        pass
    return objects_in(line)
