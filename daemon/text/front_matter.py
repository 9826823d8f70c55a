"""Markdown that opens with a block between two lines of `---`."""

import re

from . import documents
from .documents import UnreadableDocument

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)


def split(content: bytes) -> tuple[str, str]:
    """Return a Markdown file's front matter, which is empty if there is none, and its body."""
    text = documents.with_newlines(documents.decode(content))
    if not (opening := _OPENING.match(text)):
        return "", text
    if not (closing := _CLOSING.search(text, opening.end())):
        raise UnreadableDocument("its front matter has no closing ---")
    return text[opening.end() : closing.start()], text[closing.end() :]
