"""Reading the files that users write: TOML, YAML or JSON, by their suffix."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from .document_types import TooManyValues, UnreadableDocument, without_duplicates

SUFFIXES = (".toml", ".yaml", ".yml", ".json")
MAX_VALUES = 20_000
MAX_DEPTH = 64
_TOO_DEEP = f"it is nested over {MAX_DEPTH} deep"
# tomllib's time and memory grow with the square of a dotted key's length.
_DEEP_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")


def suffix_of(path: str) -> str:
    """Return a path's suffix in lower case, or raise if it is not that of a supported format."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in SUFFIXES:
        raise UnreadableDocument(f"its name must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}")
    return suffix


def decode(content: bytes) -> str:
    """Decode a file's bytes as UTF-8, dropping any byte order mark. Raises UnreadableDocument with the bad line."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UnreadableDocument(f"line {line} is not UTF-8; save the file as UTF-8") from None


def with_newlines(text: str) -> str:
    """Replace Windows and old Mac line endings with plain newlines."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse(text: str, suffix: str, most_values: int = MAX_VALUES) -> Any:
    """Parse text in the format that `suffix` names, and check its size. Blank text gives None."""
    if not text.strip():
        return None
    text = with_newlines(text)
    try:
        document = _load(text, suffix, most_values)
    except RecursionError:
        raise UnreadableDocument(_TOO_DEEP) from None
    except ValueError as error:
        raise UnreadableDocument(f"it is not valid {suffix[1:].upper()}: {error}{_likely_cause(text, error)}") from None
    _check_size(document, most_values)
    return document


def _likely_cause(text: str, error: ValueError) -> str:
    """Return a hint to append to a parser's error, for common mistakes that the parser does not name."""
    if isinstance(error, json.JSONDecodeError):
        before, after = text[: error.pos].rstrip(), text[error.pos :]
        if after.startswith(("//", "/*", "#")):
            return "; JSON has no comments"
        if before.endswith(",") and after.startswith(("]", "}")):
            return "; JSON allows no trailing comma"
    if text.lstrip().startswith("```"):
        return "; take away the ``` lines around it"
    if (place := text.find("\xa0")) >= 0:
        return "; line {} has a no-break space".format(text.count("\n", 0, place) + 1)
    return ""


def _load(text: str, suffix: str, most_values: int) -> Any:
    if suffix == ".json":
        return json.loads(text, object_pairs_hook=without_duplicates)
    if suffix == ".toml":
        import tomllib

        if _DEEP_KEY.search(text):
            raise UnreadableDocument(_TOO_DEEP)
        return tomllib.loads(text)
    from .yaml_text import load

    return load(text, most_values)


def _check_size(document: Any, most_values: int) -> None:
    """Refuse a document that is too deep, has too many values, or holds text that UTF-8 cannot encode."""
    count = 0
    for depth, level in enumerate(levels(document)):
        if depth > MAX_DEPTH:
            raise UnreadableDocument(_TOO_DEEP)
        count += len(level)
        if count > most_values:
            raise TooManyValues(most_values)
        for value in level:
            if isinstance(value, str) and not value.isascii() and re.search("[\ud800-\udfff]", value):
                raise UnreadableDocument(f"{value[:80]!a} has half of a character")


def levels(document: Any) -> Iterator[list[Any]]:
    """Yield a document's keys and values one depth at a time, beginning with the document itself."""
    level = [document]
    while level:
        yield level
        inner = []
        for value in level:
            if isinstance(value, dict):
                inner += [*value.keys(), *value.values()]
            elif isinstance(value, list):
                inner += value
        level = inner
