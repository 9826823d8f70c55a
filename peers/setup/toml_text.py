"""TOML, edited in place."""

import contextlib
import re
import tomllib
from typing import Any

import tomlkit

from .documents import Document, Keys, nested, spell

_SECTION = r"^[ \t]*\[{}(?:\..*)?\].*\n?(?:(?:[ \t]*(?:#.*|\r)?\n)*+[ \t]*[^\s#\[].*\n?)*"
"""A table or one of its own, from its header to its last value."""


class Toml(Document):
    def parse(self, text: str) -> Any:
        return tomllib.loads(re.sub("^\ufeff", "", text))

    def _tree(self, keys: Keys) -> tuple[tomlkit.TOMLDocument, Any]:
        tree = table = tomlkit.parse(self.text.removeprefix("\ufeff"))
        for key in keys:
            table = table[str(key)]  # pyright: ignore[reportIndexIssue]
        return tree, table

    def _store(self, tree: tomlkit.TOMLDocument) -> None:
        self.load(("\ufeff" if self.text.startswith("\ufeff") else "") + tree.as_string())

    def set(self, keys: Keys, value: Any) -> None:
        if (table := keys[:-1]) and self.get(table) is None and not isinstance(value, dict):
            return self.set(table, nested(keys[-1:], value))
        if isinstance(value, dict) and self.get(keys) is None:
            # At the very end, a table comes between no comment and what that is about.
            section = ("\n" if self.text else "") + tomlkit.dumps(nested(keys, value))
            with contextlib.suppress(ValueError):  # Its parent is an inline table.
                return self.load(self.text + section.replace("\n", self.newline))
        header = re.search(rf"^\[{re.escape(spell(keys[:-1]))}\].*\n", self.text, re.MULTILINE)
        if header and self.get(keys) is None:
            # tomlkit would put it below the comments that are about the next table.
            line = tomlkit.dumps(nested(keys[-1:], value)).replace("\n", self.newline)
            return self.load(self.text[: header.end()] + line + self.text[header.end() :])
        tree, table = self._tree(keys[:-1])
        table[keys[-1]] = value
        return self._store(tree)

    def delete(self, keys: Keys) -> None:
        tree, parent = self._tree(keys[:-1])
        del parent[keys[-1]]
        # tomlkit drops the comments above the next table along with this one, so its lines are cut where that agrees.
        text, section = self.text, re.compile(_SECTION.format(re.escape(spell(keys))), re.MULTILINE)
        while found := section.search(text):
            before, after = text[: found.start()], text[found.end() :]
            if not after or re.search(r"\n\r?\n\Z", before):
                before = before.removesuffix("\n").removesuffix("\r")
            text = before + after
        self._store(tree)
        with contextlib.suppress(ValueError):
            if _without_empty(self.parse(text), keys[0]) == _without_empty(self.data, keys[0]):
                self.load(text)


def _without_empty(data: dict[Any, Any], key: str | int) -> dict[Any, Any]:
    return {name: value for name, value in data.items() if name != key or value}
