"""Whether a message asks for something."""

import re

_QUOTED = re.compile(r"```.*?```|`[^`\n]*`|https?://\S*[^\s?]|^>[^\n]*", re.DOTALL | re.MULTILINE)
# Each choice starts with a plain character, which lets the search skip ahead.
_QUESTION = re.compile(r"\?(?<![$?]\?)\?*(?![\w=.\[])|？|؟")
_REQUEST = re.compile(
    r"\b(?:(?:can|could|would|will) you|please(?! note| ignore| disregard| find| see| let me know)|pls|plz"
    # "Let me know if you need anything" is how agents say goodbye.
    r"|let me know(?! if (?:you(?: need| have| want|'d like| would like)|there(?:'s| is| are) any|anything|i can))"
    r"|(?:i|we) need your?|(?:waiting (?:for|on)|awaiting) your?)\b"
)
_HINTS = ("?", "please", " you", "me know", "pls", "plz", "？", "؟")
_ENDS = 4000
_ASKED, _ANSWERED = " asked:\n", "\n\nThe human answered:\n"


def envoy_report(asker: str, question: str, answer: str) -> str:
    return f"{asker}{_ASKED}{question}{_ANSWERED}{answer}"


def _is_envoy_report(text: str) -> bool:
    return _ANSWERED in text and text.startswith(_ASKED, text.find(" "))


def asks(text: str) -> bool:
    lowered = (text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}_{text[-_ENDS:]}").lower()
    # Most messages hold no hint, and plain searches are far quicker than the patterns.
    for hint in _HINTS:
        if hint in lowered:
            prose = _QUOTED.sub("", lowered) if "`" in lowered or ">" in lowered or "://" in lowered else lowered
            return bool(_QUESTION.search(prose) or _REQUEST.search(prose)) and not _is_envoy_report(text)
    return False
