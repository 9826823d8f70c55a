"""Loading a provider's library without the thousands of modules that describe its API.

Roost uses a client's `post` and its errors. The packages' `__init__` files import all the rest, which is most of a
host's start, so each is run only when a name is wanted that no module of that package is called after.
"""

import functools
import gc
import importlib
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, NamedTuple


class Library(NamedTuple):
    client: Any
    stream: Any
    status_error: Any
    connection_error: Any


class _Deferring(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        def look_up(name: str) -> Any:
            # For a module's own name, the import system goes on to import it.
            if name.startswith("__") or PathFinder.find_spec(name, module.__path__):
                raise AttributeError(name)
            home = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
            if PathFinder.find_spec(home, module.__path__):
                inner = importlib.import_module(f".{home}", module.__name__)
                if hasattr(inner, name):
                    return getattr(inner, name)
            del vars(module)["__getattr__"]
            SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        vars(module)["__getattr__"] = look_up


class _Finder:
    def __init__(self, library: str) -> None:
        self._deferred = re.compile(rf"{library}(\.lib|\.types(\..+)?)?")

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if self._deferred.fullmatch(name) else None
        if spec and spec.origin and spec.submodule_search_locations:
            spec.loader = _Deferring(name, spec.origin)
        return spec


@functools.cache
def load(name: str, client: str) -> Library:
    # An import makes many classes and no garbage, so collecting, during it or later, only takes time.
    collecting = gc.isenabled()
    gc.disable()
    sys.meta_path.insert(0, finder := _Finder(name))
    try:
        return _parts(client, *(f"{name}.{part}" for part in ("_client", "_streaming", "_exceptions")))
    except (ImportError, AttributeError):
        # A release that is laid out otherwise still has its public names.
        sys.meta_path.remove(finder)
        for each in [each for each in sys.modules if each.partition(".")[0] == name]:
            del sys.modules[each]
        return _parts(client, name, name, name)
    finally:
        gc.freeze()
        if collecting:
            gc.enable()


def _parts(client: str, *modules: str) -> Library:
    clients, streams, errors = map(importlib.import_module, modules)
    return Library(getattr(clients, client), streams.AsyncStream, errors.APIStatusError, errors.APIConnectionError)
