"""What a line could run, at a glance. Most of an agent's lines are ruled out this way, and are never parsed."""

import re

from .parser import MAX_LINE_CHARACTERS

_HIDES_WORDS = re.compile(r"[$`]|\\\n")
_QUOTES_CLOSE = re.compile(r"""(?:[^'"\\]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+")*+""")
_HARMLESS_REDIRECTION = re.compile(r">&\d(?![^\s;|&)])|> ?/dev/null\b")


def programs(line: str) -> set[str] | None:
    """Every word that could be the name of a program in it, or None if only a parse can tell."""
    if len(line) > MAX_LINE_CHARACTERS or _HIDES_WORDS.search(line) or not _QUOTES_CLOSE.fullmatch(line):
        return None
    return {*re.findall(r"[\w.+-]+", line), *re.findall(r"[\w.+-]+", re.sub(r"""['"\\]""", "", line))}


def redirects(line: str) -> bool:
    return ">" in _HARMLESS_REDIRECTION.sub("", line)
