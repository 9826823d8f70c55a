"""Importing an extension's code and calling its entry points.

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

from .. import rpc
from .api import Additions, Api

FAULTS = (Exception, SystemExit)
"""What a package's code may raise without ending the program."""


class Failed(Exception):
    """An extension could not be loaded. The message is a sentence with the cause."""


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves an extension's files as one package with a unique name, so that relative imports work."""

    def __init__(self, root: str, sources: dict[str, str]) -> None:
        self.name = f"roost_extension_{uuid.uuid4().hex}"
        self._root = root
        self._sources = sources
        self._files: dict[str, str] = {}
        """The file of each module that has been found."""

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Find a module among the sources. A folder is a package even without an `__init__.py`."""
        top, *inner = fullname.split(".")
        if top != self.name:
            return None
        folder = "".join(f"{part}/" for part in inner)
        file = f"{'/'.join(inner)}.py"
        is_package = file not in self._sources
        if is_package:
            if not any(name.startswith(folder) for name in self._sources):
                return None
            file = f"{folder}__init__.py"
        self._files[fullname] = file
        return ModuleSpec(fullname, self, origin=file, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        file = self._files[module.__name__]
        module.__file__ = f"{self._root}/{file}"
        exec(compile(self._sources.get(file, ""), module.__file__, "exec"), module.__dict__)


def in_words(error: BaseException, root: str) -> str:
    """Describe an error in one sentence, with the last line of the extension's own code that it passed through."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename.startswith(f"{root}/")]
    sentence = f"{type(error).__name__}: {error}"
    if frames:
        sentence = f"{frames[-1].filename.removeprefix(f'{root}/')}, line {frames[-1].lineno}: {sentence}"
    return sentence.rstrip(".: ").encode(errors="replace").decode() + "."


def load(code: rpc.RuntimeCode, built_in: Collection[str]) -> Additions:
    """Call `activate(api)` in each of an extension's entry points, and return all that they add, or raise Failed.

    `built_in` has the names that no slash command of an extension may take.
    """
    importer, additions = _Importer(code["path"], code["sources"]), Additions()
    sys.meta_path.insert(0, importer)
    try:
        for entry in code["entries"]:
            name = f"{importer.name}/{entry}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            module = importlib.import_module(name)
            if not hasattr(module, "activate"):
                raise Failed(f"{entry} has no function activate(api).")
            module.activate(Api(code["path"], additions))
        json.dumps(additions.settings, allow_nan=False)  # Settings that the daemon cannot be sent fail the load.
    except Failed:
        raise
    except FAULTS as error:
        raise Failed(f"Its runtime failed: {in_words(error, code['path'])}") from None
    if taken := [name for name in additions.commands if name in built_in]:
        raise Failed(f"/{taken[0]} is built in, and cannot be replaced.")
    return additions
