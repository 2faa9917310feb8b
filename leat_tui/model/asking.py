"""Whether a message asks for something."""

import re

_QUOTED = re.compile(r"```.*?```|`[^`\n]*`|https?://\S*[^\s?]|^>[^\n]*", re.DOTALL | re.MULTILINE)
_QUESTION = re.compile(r"(?<![$?])\?+(?![\w=.\[])|[？؟]")
_REQUEST = re.compile(r"\b(?:(?:can|could|would|will) you|let me know|please(?! note| ignore| find))\b")


def asks(text: str) -> bool:
    lowered = text[:4000].lower() + text[4000:][-4000:]
    # Most messages hold none of these, and plain searches are far quicker than the patterns.
    if not (
        "?" in lowered
        or "please" in lowered
        or " you" in lowered
        or "me know" in lowered
        or "？" in lowered
        or "؟" in lowered
    ):
        return False
    prose = _QUOTED.sub("", lowered)
    return bool(_QUESTION.search(prose) or _REQUEST.search(prose))
