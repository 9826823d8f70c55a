"""Running a package's entry points.

The code comes from the daemon, which hashed it, and not from the disk, where it may have changed since.
"""

import importlib
import importlib.abc
import json
import sys
import traceback
import uuid
from collections.abc import Collection
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .api import Additions, Api

FAULTS = (Exception, SystemExit)
"""What a package's code may raise without ending the program."""


class Failed(Exception):
    """Its text is a sentence with the cause."""


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves the files as one package with a name of its own, so that relative imports work."""

    def __init__(self, root: str, sources: dict[str, str]) -> None:
        self.name = f"roost_extension_{uuid.uuid4().hex}"
        self._root, self._sources = root, sources

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        top, *inner = fullname.split(".")
        if top != self.name:
            return None
        folder = "".join(f"{part}/" for part in inner)
        if (file := f"{'/'.join(inner)}.py") in self._sources:
            return ModuleSpec(fullname, self, origin=file)
        if any(name.startswith(folder) for name in self._sources):
            return ModuleSpec(fullname, self, origin=f"{folder}__init__.py", is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        file = str(module.__spec__.origin)
        module.__file__ = f"{self._root}/{file}"
        exec(compile(self._sources.get(file, ""), module.__file__, "exec"), module.__dict__)


def in_words(error: BaseException, root: str) -> str:
    """With the last place in the package that it passed."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename.startswith(f"{root}/")]
    place = "".join(f"{each.filename.removeprefix(f'{root}/')}, line {each.lineno}: " for each in frames[-1:])
    return f"{place}{type(error).__name__}: {error}".rstrip(".: ").encode(errors="replace").decode() + "."


def load(code: dict[str, Any], built_in: Collection[str]) -> Additions:
    """All that it adds, or Failed. `built_in` has the names that no slash command may take."""
    importer, additions = _Importer(code["path"], code["sources"]), Additions()
    sys.meta_path.insert(0, importer)
    try:
        for entry in code["entries"]:
            name = f"{importer.name}/{entry}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            module = importlib.import_module(name)
            if not hasattr(module, "activate"):
                raise Failed(f"{entry} has no function activate(api).")
            module.activate(Api(code["path"], additions))
        json.dumps(additions.settings, allow_nan=False)
    except Failed:
        raise
    except FAULTS as error:
        raise Failed(f"Its runtime failed: {in_words(error, code['path'])}") from None
    if taken := [name for name in additions.commands if name in built_in]:
        raise Failed(f"/{taken[0]} is built in, and cannot be replaced.")
    return additions
