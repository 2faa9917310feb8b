"""JSON from one long line, indented and folded. Only the spaces between its tokens change."""

import re
from collections.abc import Iterator
from itertools import accumulate

from leat_tui.render.cells import cells
from leat_tui.render.lines import Line

# A name such as "payload: " may come first.
_START = re.compile(r'(\w[\w ]{0,30}: )?(?=\{ *"|\[ *[{\["\d])')
# The last token may be unfinished, because a long text is cut before it gets here.
_TOKEN = re.compile(r'"(?>[^"\\]|\\.)*+(?:"|\\?$)|[{}\[\],:]|-?\d[\d.eE+-]*|true|false|null|[-a-z]{1,4}$')
_DEEPEST_INDENT = 12


class Json:
    def __init__(self, name: str, tokens: list[str], ends: dict[int, int]) -> None:
        """`ends` gives the place of the bracket that closes each opening one."""
        self._name: Line = [(name, "muted")] if name else []
        self._tokens, self._ends = tokens, ends
        self.is_folded = False
        self._pieces = [
            (token + " " * (token in ",:"), _style(token, after))
            for token, after in zip(tokens, [*tokens[1:], ""], strict=True)
        ]
        self._widths = [0, *accumulate(cells(text) for text, _ in self._pieces)]

    @classmethod
    def read(cls, line: str) -> "Json | None":
        if not (start := _START.match(line)):
            return None
        tokens: list[str] = _TOKEN.findall(line, start.end())
        if "".join(tokens).replace(" ", "") != line[start.end() :].replace(" ", ""):
            return None
        ends: dict[int, int] = {}
        opened: list[int] = []
        for at, token in enumerate(tokens):
            follows_value = at and tokens[at - 1] not in "{[,:"
            if (at and not opened) or (follows_value and token not in "}],:"):
                return None
            if token == ":" and tokens[at - 2] not in "{,":
                return None
            if token in "{[":
                opened.append(at)
            elif token in "}]":
                ends[opened.pop()] = at
        return cls(start[0], tokens, ends)

    def lines(self, width: int, fold: bool) -> Iterator[Line]:
        """A value that fits stays on its line. With `fold`, an inner one that doesn't is counted instead."""
        line, depth, at = self._name, 0, 0
        while at < len(self._tokens):
            token, piece = self._tokens[at], self._pieces[at]
            end = self._ends.get(at, len(self._tokens) - 1)
            room = width - sum(cells(text) for text, _ in line) - 1
            if token in "{[" and (self._widths[end + 1] - self._widths[at] <= room or end == at + 1):
                line, at = [*line, *self._pieces[at : end + 1]], end
            elif token in "{[" and fold and depth:
                line, at, self.is_folded = [*line, *self._summary(at)], end, True
            elif token in "{[,":
                depth += token != ","
                yield [*line, (token, piece[1])]
                line = [("  " * min(depth, _DEEPEST_INDENT), "text")]
            elif token in "}]":
                depth -= 1
                yield line
                line = [("  " * min(depth, _DEEPEST_INDENT), "text"), piece]
            else:
                line = [*line, piece]
            at += 1
        yield line

    def _summary(self, start: int) -> Line:
        if start not in self._ends:
            return [self._pieces[start], ("⋯", "accent")]
        count, at = 1, start + 1
        while at < self._ends[start]:
            count += self._tokens[at] == ","
            at = self._ends.get(at, at) + 1
        noun = ("key" if self._tokens[start] == "{" else "item") + "s" * (count > 1)
        return [self._pieces[start], (f"⋯ {count:,} {noun}", "muted+italic"), self._pieces[at]]


def _style(token: str, after: str) -> str:
    if token[0] == '"':
        return "accent" if after == ":" else "success"
    return "muted" if token in "{}[],:" else "code"
