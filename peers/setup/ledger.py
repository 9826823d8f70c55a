"""The home's record of what Roost has put outside it, so that it can be found and undone."""

import contextlib
import fcntl
import json
from collections.abc import Iterator

from ..protocol import Json, RoostError
from ..protocol.home import Home, open_private
from ..user_files import replace_file


def _path(home: Home) -> str:
    return f"{home.path}/installed.json"


def read(home: Home) -> Json:
    """`products` has a record by name and folder. `folders` are those that set-ups made, and `guards` are hooks.

    `service` is the manager and the file of `daemon install`.
    """
    empty = {"products": {}, "folders": [], "guards": [], "service": None}
    try:
        with open(_path(home), "rb") as file:
            return empty | json.load(file)
    except FileNotFoundError:
        return empty
    except (OSError, ValueError, TypeError) as error:
        raise RoostError("STORAGE_FAILED", f"Cannot read {_path(home)}: {error}. Repair or delete it.") from None


def write(home: Home, ledger: Json) -> None:
    if ledger != read(home):
        replace_file(_path(home), json.dumps(ledger, indent=2).encode(), new_mode=0o600)


@contextlib.contextmanager
def editing(home: Home) -> Iterator[Json]:
    """One at a time. It is saved if the block ends well."""
    try:
        home.create()
        with open(f"{home.path}/installed.lock", "w", opener=open_private) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield (ledger := read(home))
            write(home, ledger)
    except OSError as error:
        raise RoostError("STORAGE_FAILED", f"Cannot write {error.filename or home.path}: {error.strerror}.") from None
