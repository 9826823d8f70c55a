"""Reading the files that users write: TOML, YAML or JSON, by their suffix."""

import json
import os
from collections.abc import Iterable
from typing import Any

SUFFIXES = (".toml", ".yaml", ".yml", ".json")


class UnreadableDocument(Exception):
    """Its text is a clause that gives the cause and, where known, the line."""


def suffix_of(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in SUFFIXES:
        raise UnreadableDocument(f"its name must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}")
    return suffix


def decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UnreadableDocument(f"line {line} is not UTF-8; save the file as UTF-8") from None


def parse(text: str, suffix: str) -> Any:
    """The document, or None if it is blank."""
    if not text.strip():
        return None
    try:
        if suffix == ".json":
            return json.loads(text, object_pairs_hook=without_duplicates)
        if suffix == ".toml":
            import tomllib

            return tomllib.loads(text)
        from .yaml_text import load

        return load(text)
    except RecursionError:
        raise UnreadableDocument("it is nested too deeply") from None
    except ValueError as error:
        raise UnreadableDocument(f"it is not valid {suffix[1:].upper()}: {error}") from None


def without_duplicates(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} is given twice")
        mapping[key] = value
    return mapping
