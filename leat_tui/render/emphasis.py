"""Styling for code and light emphasis. Unlike a Markdown renderer, it keeps every character."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from leat_tui.model.query import fold
from leat_tui.render.lines import Line, overlay

_PROSE = re.compile(
    r"(?P<fence>^ {0,3}```[^\n`]*\n(?s:.*?)(?:\n {0,3}```|\Z))"
    r"|(?P<code>`[^`\n]{1,400}`)"
    r"|(?P<underline>https?://[^\s<>\"]*[^\s<>\".,;:!?)])"
    r"|(?P<bold>(?<![\w*])\*\*(?=\S)[^*\n]{1,400}(?<=\S)\*\*(?![\w*])|^#{1,6} [^\n]+)"
    r"|(?P<italic>(?<![\w*])\*(?=\w)[^*\n]{1,200}(?<=\S)\*(?![\w*]))"
    r"|(?P<mention>(?<![\w@/])@[A-Za-z0-9_][A-Za-z0-9_-]*)"
    r"|(?P<muted>^>[^\n]*)"
    r"|(?P<warning><U\+[0-9A-F]{4,5}>|[\u2400-\u241f])",
    re.MULTILINE,
)
# One small grammar for every language: a real lexer would cost the first screen 35 ms.
_CODE = re.compile(
    r"(?P<muted>^ *```.*|(?<!\S)(?:#|//) .*|^@@.*)"
    r"|(?P<success>\"[^\"\n]{0,400}\"|(?<!\w)'[^'\n]{0,400}'|^\+.*)"
    r"|(?P<error>^-(?!-).*)"
    r"|(?P<accent>\b(?:def|class|fn|func|function|return|if|else|elif|for|while|in|import|from|let|const|var|pub"
    r"|async|await|try|except|catch|raise|with|match|struct|type|SELECT|FROM|WHERE|ALTER|TABLE)\b)",
    re.MULTILINE,
)


def _pieces(pattern: re.Pattern[str], text: str, rest: str, name: Callable[[str, str], Line]) -> Line:
    line, at = [], 0
    for match in pattern.finditer(text):
        line += [(text[at : match.start()], rest), *name(match[0], match.lastgroup or rest)]
        at = match.end()
    return [piece for piece in [*line, (text[at:], rest)] if piece[0]]


def emphasise(text: str, my_names: Collection[str] = ()) -> Line:
    """`text` must already be safe."""

    def style(found: str, kind: str) -> Line:
        if kind == "fence":
            return _pieces(_CODE, found, "code", lambda token, name: [(token, name)])
        if kind == "mention":
            return [(found, "warning+bold+underline" if found[1:] in my_names else "accent")]
        return [(found, kind)]

    return _pieces(_PROSE, text, "text", style)


def matches(text: str, terms: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Where a search's terms are in `text`. Folding can change lengths, as from ß to ss."""
    folded = fold(text)
    origins: Sequence[int] = range(len(text) + 1)
    if not text.isascii():
        letters = [fold(char) for char in text]
        folded, origins = "".join(letters), [at for at, letter in enumerate(letters) for _ in letter]
    for term in filter(None, terms):
        at = folded.find(term)
        while at >= 0:
            yield origins[at], origins[at + len(term) - 1] + 1
            at = folded.find(term, at + len(term))


def first_match(text: str, terms: Sequence[str]) -> int | None:
    """Where the first match starts. Only the stretch that holds it is folded letter by letter, which is slow."""
    overlap = 4 * max(map(len, terms), default=0)
    for start in range(0, len(text), 2000):
        folded = fold(stretch := text[start : start + 2000 + overlap])
        if any(term in folded for term in terms) and (found := min(matches(stretch, terms), default=None)):
            return start + found[0]
    return None


def mark_matches(line: Line, text: str, terms: Sequence[str]) -> Line:
    for _, (start, end) in zip(range(60), matches(text, terms), strict=False):
        line = overlay(line, start, end, "match")
    return [piece for piece in line if piece[0]]


def highlight_file(name: str, text: str) -> Line:
    """By the file's type. Slow to import, so it is for a worker."""
    from pygments import lexers, token, util

    styles: list[tuple[Any, str]] = [
        (token.Comment, "muted"),
        (token.Keyword, "accent"),
        (token.String, "success"),
        (token.Number, "code"),
        (token.Name.Function, "bold"),
        (token.Name.Class, "bold"),
        (token.Name.Tag, "accent"),
        (token.Generic.Inserted, "success"),
        (token.Generic.Deleted, "error"),
        (token.Generic.Heading, "bold"),
        (token.Generic.Subheading, "bold"),
    ]
    try:
        lexer = lexers.get_lexer_for_filename(name, stripnl=False, ensurenl=False)
    except util.ClassNotFound:
        return [(text, "text")]
    # A lexer's patterns can take long on odd input, and they hold up every thread while they do.
    head = text[:100_000] if max(map(len, text.split("\n"))) < 2000 else ""
    line = [(word, next((s for t, s in styles if kind in t), "text")) for kind, word in lexer.get_tokens(head)]
    if "".join(word for word, _ in line) != head:
        return [(text, "text")]
    return [piece for piece in [*line, (text[len(head) :], "text")] if piece[0]]
