"""What `documents` shares with its YAML reader, which it imports only when there is YAML to read."""

from collections.abc import Iterable
from typing import Any


class Unquoted(str):
    """The text of a YAML value that was written as a number or a boolean, for the few readers that take any type."""


class UnreadableDocument(Exception):
    """A document cannot be used. The message is a clause that gives the cause and, where known, the line."""


class TooManyValues(UnreadableDocument):
    def __init__(self, most: int) -> None:
        super().__init__(f"it has over {most:,} keys and values")


def without_duplicates(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """Build a dict from pairs, and raise ValueError if a key is repeated."""
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} is given twice")
        mapping[key] = value
    return mapping
