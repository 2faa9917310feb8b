"""The search language."""

import re
import unicodedata
from dataclasses import dataclass, field

from leat_tui.errors import UsageError
from leat_tui.model.jsontext import whole
from leat_tui.model.when import parse_when

MAX_QUERY_LENGTH = 1000
MAX_QUERY_WORDS = 100

# A quote opens a phrase only at the start of a word, and only if another ends a word.
_WORD = re.compile(r'(?:(from|to|in|tag|type|is|before|after):(?=\S))?(?:"([^"]+)"(?!\S)|(\S+))')


@dataclass(slots=True)
class Query:
    """Every term must match. A filter given twice accepts either value."""

    terms: list[str] = field(default_factory=list)
    filters: dict[str, list[str]] = field(default_factory=dict)
    unread: bool = False
    before: float | None = None
    after: float | None = None


def fold(text: str) -> str:
    """The form in which text is compared: no case, one spelling for each accent, no NUL."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("İ", "i").replace("ı", "i")
    return text.casefold().replace("\0", "␀")


def parse_query(text: str, utc: bool = False) -> Query:
    if len(text) > MAX_QUERY_LENGTH or len(words := _WORD.findall(whole(text))) > MAX_QUERY_WORDS:
        raise UsageError(f"a search holds at most {MAX_QUERY_LENGTH} characters and {MAX_QUERY_WORDS} words")
    query = Query()
    for name, phrase, word in words:
        value = phrase or word
        if name == "before":
            query.before = parse_when(value, utc)
        elif name == "after":
            query.after = parse_when(value, utc)
        elif name == "is" and value == "unread":
            query.unread = True
        elif name in ("", "is"):
            query.terms.append(fold(f"{name}:{value}" if name else value))
        else:
            query.filters.setdefault(name, []).append(value)
    return query
