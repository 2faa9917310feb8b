"""Whether a message says nothing, or nothing that another has not said."""

import re
import string

# Courtesies and small words. A message made only of these is empty, and they never make one new.
_FILLER = frozenset(
    """
    a absolutely ack acked acknowledge acknowledged acknowledgement acknowledgment again agree agreed ahead alright
    also always am an and any anything anytime appreciate appreciated are as awesome be by bye certainly cheers confirm
    confirmed confirming cool copy course d do else excellent fine for further glad good goodbye got great happy have
    hello help here hey hi i if indeed is it just k kindly kk know let likewise ll lot m many me mention message more
    much my need nice noted now np of oh ok okay on perfect please pleasure re really receipt received right roger s
    same so sounds standing still sure thank thanks that the there this thx to too ty understood update ve very we
    welcome well will wonderful yeah yep yet you your
    """.split()  # noqa: SIM905
)
_NO_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_WORD = re.compile(r"\w+")
# These don't make a message new. Other numbers do: `PR #12`, `PR #13` is progress.
_COUNTER = re.compile(
    r"\(#?\d+(?:/\d+)?\)"
    r"|\b(?:(?:attempt|try|retry|round|turn|ping|pong|ack|poll|reminder) #?\d+\b"
    r"|(?=\d)(?:\d{4}-\d\d-\d\d[t ]|(?<!:))\d\d?:\d\d(?::\d\d(?:\.\d+)?)?z?"
    r"|(?:for|after|in) \d+ ?(?:s|secs?|seconds?|m|mins?|minutes?|h|hours?)\b"
    r"|(?:msg|rec)-[0-9a-f]+)"
)
_LONG = 30


def _substance(text: str) -> set[str]:
    text = text.replace("no problem", "").replace("no worries", "")
    words = text.encode().translate(_NO_PUNCTUATION).decode().split() if text.isascii() else _WORD.findall(text)
    return set(words) - _FILLER


class Gist:
    """The words that carry a message. Takes text that has been folded for comparing."""

    __slots__ = ("_steady", "_text", "words")

    def __init__(self, text: str) -> None:
        self._text, self.words = text, _substance(text)
        self._steady: set[str] | None = None

    def _without_counters(self) -> set[str]:
        if self._steady is None:
            bare, found = _COUNTER.subn(" ", self._text)
            self._steady = _substance(bare) if found else self.words
        return self._steady

    def is_like(self, other: "Gist") -> bool:
        # The pattern for counters is slow, and most messages differ by far more than it could remove.
        if len(self.words - other.words) > 8:
            return False
        one, two = self._without_counters(), other._without_counters()
        differing, fewest = one ^ two, min(len(one), len(two))
        if len(differing) > 4 or not all(word.isalpha() for word in differing):
            return False
        # A word or two may be added or dropped. One swapped for another, such as a file's name, is news.
        padded = (one <= two or two <= one) and len(differing) <= (fewest + 2) // 4
        return padded or fewest > _LONG
