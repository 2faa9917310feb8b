"""The bytes that are signed, or bound to a sealed body. docs/signing.md specifies them."""

from typing import Any


def canonical(value: Any) -> bytes:
    """RFC 8785. Raises `ValueError` for what it can't hold, such as a whole number above 2**53."""
    import rfc8785

    return rfc8785.dumps(value)


def bound_to_place(bus_id: str, lane: str, fields: dict[str, Any]) -> bytes:
    """`seq` is left out, since it is chosen at the push and a compactor may change it."""
    record = {name: value for name, value in fields.items() if name not in ("sig", "seq")}
    return canonical({"bus": bus_id, "lane": lane, "record": record})
