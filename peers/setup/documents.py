"""A settings file as both text and data. An edit leaves the rest of the text alone, and deleting undoes adding."""

from abc import ABC, abstractmethod
from typing import Any

Keys = tuple[str | int, ...]
"""The way to a value from the top of a document: a key for each object, and an index for each list."""


class Document(ABC):
    """A settings file in one syntax. Text that cannot be parsed raises ValueError, whose message quotes no value."""

    def __init__(self, text: str) -> None:
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.load(text)

    def load(self, text: str) -> None:
        """Replace the whole text. If it cannot be parsed, the document stays as it was."""
        self.data = self.parse(text)
        self.text = text

    def get(self, keys: Keys) -> Any:
        """The value at these keys, or None if there is none."""
        found = self.data
        for key in keys:
            if isinstance(found, dict):
                found = found.get(key)
            elif isinstance(found, list) and isinstance(key, int) and key < len(found):
                found = found[key]
            else:
                return None
        return found

    def lists(self, keys: Keys, item: object) -> bool:
        """Whether the value at these keys is a list that holds the item."""
        items = self.get(keys)
        return isinstance(items, list) and item in items

    @abstractmethod
    def parse(self, text: str) -> Any: ...

    @abstractmethod
    def set(self, keys: Keys, value: Any) -> None:
        """Replace or add a value, making the objects on the way. An index one past a list's end appends."""

    @abstractmethod
    def delete(self, keys: Keys) -> None:
        """Delete a value, which must exist."""


def nested(keys: Keys, value: Any) -> Any:
    """Wrap a value in the objects and lists that lead to it: `nested(("a", 0), 1)` is `{"a": [1]}`."""
    for key in reversed(keys):
        value = [value] if isinstance(key, int) else {key: value}
    return value


def dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))
