"""One product's settings, in one place."""

import contextlib
import importlib
import os
import shutil
import sys
import time
from typing import Any

from ..protocol import Json
from ..protocol.home import Home
from . import ledger, plans
from .layout import Layout, Variables
from .plans import Change
from .wiring import HOOK_SCRIPT, Wiring

_PLACES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME")


def _variables() -> Variables:
    given = {name: os.environ[name] for name in _PLACES if os.environ.get(name)} | {"HOME": "~"}
    return {name: os.path.abspath(os.path.expanduser(path)) for name, path in given.items()}


class Installation:
    def __init__(self, product: str, home: Home, variables: Variables | None = None) -> None:
        self.product, self._home, self._variables = product, home, variables or _variables()
        self.module: Any = importlib.import_module(f"{__package__}.{product}")
        self.layout: Layout = self.module.layout(self._variables, Wiring(product, home))

    @property
    def program(self) -> str | None:
        return shutil.which(self.product)

    def record(self, book: Json | None = None) -> Json:
        return (book or ledger.read(self._home))["products"].get(self.product, {}).get(self.layout.folder, {})

    def plan(self, *, remove: bool, record: Json | None = None) -> list[Change]:
        origins = (self.record() if record is None else record).get("files", {})
        return list((plans.to_remove if remove else plans.to_add)(self.layout, origins))

    def add(self) -> list[Change]:
        with ledger.editing(self._home) as book:
            record = {"files": {}} | self.record(book)
            plans.check_writable(changes := self.plan(remove=False, record=record))
            written = [change for change in changes if change.action != "skip"]
            if written or "at" not in record:
                made = {folder for change in written for folder in _missing_folders(change.path)}
                book["folders"] = sorted(made.union(book["folders"]))
                programs = [sys.executable, HOOK_SCRIPT]
                record |= {"variables": self._variables, "at": time.time(), "programs": programs}
            book["products"].setdefault(self.product, {})[self.layout.folder] = record
            ledger.write(self._home, book)  # First, so that a set-up that is cut short can be undone.
            for change in written:
                change.make()
        return changes

    def remove(self) -> list[Change]:
        if not self.record() and not self.plan(remove=True):
            return []
        with ledger.editing(self._home) as book:
            record = self.record(book)
            plans.check_writable(changes := self.plan(remove=True, record=record))
            for change in changes:
                change.make()
            for folder in reversed(book["folders"]):
                with contextlib.suppress(OSError):  # It is still in use.
                    os.rmdir(folder)
            book["folders"] = list(filter(os.path.isdir, book["folders"]))
            book["products"].get(self.product, {}).pop(self.layout.folder, None)
        return changes


def _missing_folders(path: str) -> list[str]:
    folder = os.path.dirname(os.path.realpath(path))
    return [] if os.path.exists(folder) else [folder, *_missing_folders(folder)]


def everywhere(product: str, home: Home) -> list[Installation]:
    """Where the variables point now, and then wherever else it was set up."""
    here, records = Installation(product, home), ledger.read(home)["products"].get(product, {})
    others = (record["variables"] for folder, record in records.items() if folder != here.layout.folder)
    return [here, *(Installation(product, home, variables) for variables in others)]
