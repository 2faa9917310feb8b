"""The one boundary at which untrusted text becomes harmless. Nothing is dropped: it is made visible."""

import json
import re
from typing import Any

# C0 and C1 controls, bidi controls, line separators, invisible spaces and tags, and half characters.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e007f]"
)


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"<U+{code:04X}>"


def safe(text: str) -> str:
    """Keeps newlines and tabs."""
    return _UNSAFE.sub(_visible, text.replace("\r\n", "\n"))


def safe_line(text: str, limit: int | None = None) -> str:
    """For a name, a title or a quotation, which must stay on its line."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    return safe(text).replace("\n", "␤").replace("\t", " ")


def gist(text: str, limit: int = 300) -> str:
    return safe_line(re.sub(r"[ \t\r\n]+", " ", text[: limit * 2]).strip(), limit)


def safe_json(value: Any, indent: int | None = None) -> str:
    """The same JSON value, with what is unsafe written as escapes."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))
    return _UNSAFE.sub(lambda match: json.dumps(match[0])[1:-1].replace("\x7f", "\\u007f"), text)
