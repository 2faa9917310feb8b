"""Colours for a line of code. One small grammar serves every language: a real lexer would cost a screen 35 ms."""

import re

from leat_tui.render.lines import Line, by_pattern
from leat_tui.render.unfenced import POINTER

# Each grammar is compiled when it is first used, and not at launch.
_CODE = (
    r"(?P<muted>(?<!\S)(?:#|//|--) .*)"
    r"|(?P<accent>\"[^\"]{0,80}\"(?=: )|\b(?:def|class|fn|func|function|return|if|else|elif|for|while|in|import|from"
    r"|let|const|var|pub|async|await|try|except|catch|raise|with|match|struct|type|SELECT|FROM|WHERE|ALTER|TABLE)\b)"
    r"|(?P<success>\"[^\"]{0,400}\"|(?<!\w)'[^']{0,400}')"
    r"|(?P<code>(?<![\w.-])\d[\d_.]*\b|\b(?:true|false|null|None|True|False)\b)"
)
_DIFF = r"(?P<bold>^(?:diff |--- |\+\+\+ ).*)|(?P<success>^\+.*)|(?P<error>^-.*)|(?P<accent>^@@.*)"
_OUTPUT = (
    r"(?P<muted>^ *(?:Traceback \(.*|File (?=\")))"
    r"|(?P<accent>(?<=File )\"[^\"]*\", line \d+)"
    r"|(?P<error>^[\w.]*(?:Error|Exception)\b.*|^E  .*|^error\b.*|\b(?:FAILED|ERROR)\b)"
)
_LOOKS_LIKE_DIFF = re.compile(r"^(?:@@ -\d|diff --git )", re.MULTILINE)
_NOT_PROGRAMS = ("", "text", "txt", "log", "console", "output", "traceback", "pytb", "markdown", "md")


def grammar_for(language: str, text: str) -> str:
    if language in ("diff", "patch") or (not language and _LOOKS_LIKE_DIFF.search(text)):
        return _DIFF
    return _OUTPUT if language in _NOT_PROGRAMS or "Traceback (most recent" in text else _CODE


def coloured(line: str, grammar: str) -> Line:
    if grammar != _DIFF and POINTER.match(line):
        return [(line, "error")]
    return by_pattern(grammar, line, "text", lambda token, name: [(token, name)])
