"""Quick checks of what a line could do. Most of an agent's lines are ruled out this way, and are never parsed."""

import re

from .parser import MAX_LINE_CHARACTERS

_HIDES_WORDS = re.compile(r"[$`]|\\\n")
_QUOTES_CLOSE = re.compile(r"""(?:[^'"\\]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+")*+""")
_HARMLESS_REDIRECTION = re.compile(r">&\d(?![^\s;|&)])|> ?/dev/null\b")


def programs(line: str) -> set[str] | None:
    """Return every word that could name a program in the line, or None if only a parse can tell."""
    if len(line) > MAX_LINE_CHARACTERS or _HIDES_WORDS.search(line) or not _QUOTES_CLOSE.fullmatch(line):
        return None
    return {*re.findall(r"[\w.+-]+", line), *re.findall(r"[\w.+-]+", re.sub(r"""['"\\]""", "", line))}


def redirects(line: str) -> bool:
    """Whether the line may redirect output to a file."""
    return ">" in _HARMLESS_REDIRECTION.sub("", line)
