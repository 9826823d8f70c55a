"""A settings file as both text and data. An edit leaves the rest of the text alone, and deleting undoes adding."""

from abc import ABC, abstractmethod
from typing import Any

Keys = tuple[str | int, ...]


class Document(ABC):
    """Text that cannot be read raises ValueError, with a message that quotes no value."""

    def __init__(self, text: str) -> None:
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.load(text)

    def load(self, text: str) -> None:
        self.data, self.text = self.parse(text), text

    def get(self, keys: Keys) -> Any:
        found = self.data
        for key in keys:
            try:
                found = found[key] if isinstance(found, dict | list) else None  # pyright: ignore[reportArgumentType, reportCallIssue]
            except (LookupError, TypeError):
                return None
        return found

    @abstractmethod
    def parse(self, text: str) -> Any: ...

    @abstractmethod
    def set(self, keys: Keys, value: Any) -> None:
        """Replace or add, making the objects on the way. An index one past a list's end appends."""

    @abstractmethod
    def delete(self, keys: Keys) -> None: ...


def nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = [value] if isinstance(key, int) else {key: value}
    return value


def spell(keys: Keys) -> str:
    return ".".join(map(str, keys))
