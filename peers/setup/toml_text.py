"""TOML, edited in place."""

import contextlib
import re
import tomllib
from typing import Any

import tomlkit
from tomlkit.items import Table

from .documents import Document, Keys, nested, spell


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
        if isinstance(value, dict) and self.get(keys) is None:
            # At the very end, a table comes between no comment and what that is about.
            section = ("\n" if self.text else "") + tomlkit.dumps(nested(keys, value))
            with contextlib.suppress(ValueError):  # Its parent is an inline table.
                return self.load(self.text + section.replace("\n", self.newline))
        tree, table = self._tree(keys[:-1])
        table[keys[-1]] = value
        return self._store(tree)

    def delete(self, keys: Keys) -> None:
        tree, parent = self._tree(keys[:-1])
        table = parent[keys[-1]]
        header = re.compile(rf"(\r?\n)?^\[{re.escape(spell(keys))}\]\r?\n", re.MULTILINE)
        if not (isinstance(table, Table) and len(header.findall(self.text)) == 1):
            del parent[keys[-1]]
            return self._store(tree)
        # tomlkit would drop the comments above the next table along with this one.
        for key in list(table):
            del table[key]
        self._store(tree)
        before, _, after = header.split(self.text)
        return self.load(before + (self.newline if before and after and not before.endswith("\n") else "") + after)
