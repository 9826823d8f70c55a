"""TOML, edited in place. tomlkit moves or drops comments around a table, so the common edits are made on the text."""

import contextlib
import re
import tomllib
from typing import Any

import tomlkit

from .documents import Document, Keys, dotted, nested

_BYTE_ORDER_MARK = "\ufeff"
_SECTION = r"^[ \t]*\[{}(?:\..*)?\].*\n?(?:(?:[ \t]*(?:#.*|\r)?\n)*+[ \t]*[^\s#\[].*\n?)*"
"""Matches the table whose name fills `{}`, or one of its sub-tables, from the header to the last value."""


class Toml(Document):
    def parse(self, text: str) -> Any:
        return tomllib.loads(text.removeprefix(_BYTE_ORDER_MARK))

    def _tree_and_table(self, keys: Keys) -> tuple[tomlkit.TOMLDocument, Any]:
        """The document as tomlkit's editable tree, and the table at these keys in that tree."""
        tree = tomlkit.parse(self.text.removeprefix(_BYTE_ORDER_MARK))
        table: Any = tree
        for key in keys:
            table = table[key]
        return tree, table

    def _load_tree(self, tree: tomlkit.TOMLDocument) -> None:
        mark = _BYTE_ORDER_MARK if self.text.startswith(_BYTE_ORDER_MARK) else ""
        self.load(mark + tree.as_string())

    def set(self, keys: Keys, value: Any) -> None:
        parent, is_new = keys[:-1], self.get(keys) is None
        if parent and self.get(parent) is None and not isinstance(value, dict):
            return self.set(parent, {keys[-1]: value})
        if is_new and isinstance(value, dict):
            # At the very end of the file, a new table cannot come between a comment and what that is about.
            section = ("\n" if self.text else "") + tomlkit.dumps(nested(keys, value))
            with contextlib.suppress(ValueError):  # The parent is an inline table.
                return self.load(self.text + section.replace("\n", self.newline))
        header = re.search(rf"^\[{re.escape(dotted(parent))}\].*\n", self.text, re.MULTILINE)
        if is_new and header:
            # tomlkit would put the value below the comments that are about the next table.
            line = tomlkit.dumps(nested(keys[-1:], value)).replace("\n", self.newline)
            return self.load(self.text[: header.end()] + line + self.text[header.end() :])
        tree, table = self._tree_and_table(parent)
        table[keys[-1]] = value
        return self._load_tree(tree)

    def delete(self, keys: Keys) -> None:
        cut_text = _cut_table(self.text, keys)
        tree, parent = self._tree_and_table(keys[:-1])
        del parent[keys[-1]]
        self._load_tree(tree)
        # tomlkit also drops the comments above the next table. The cut text keeps them, and wins if it means the same.
        with contextlib.suppress(ValueError):
            if _without_if_empty(self.parse(cut_text), keys[0]) == _without_if_empty(self.data, keys[0]):
                self.load(cut_text)


def _cut_table(text: str, keys: Keys) -> str:
    """The text without the lines of a table and its sub-tables, and without the blank line before each."""
    section = re.compile(_SECTION.format(re.escape(dotted(keys))), re.MULTILINE)
    while found := section.search(text):
        before, after = text[: found.start()], text[found.end() :]
        if not after or re.search(r"\n\r?\n\Z", before):
            before = before.removesuffix("\n").removesuffix("\r")
        text = before + after
    return text


def _without_if_empty(data: dict[str, Any], key: str | int) -> dict[str, Any]:
    """The data without the table `key` if that is empty, so that an empty table and a missing one compare equal."""
    return {name: value for name, value in data.items() if name != key or value}
