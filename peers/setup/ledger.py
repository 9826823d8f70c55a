"""The ledger, `installed.json`: what Roost has put outside its home, recorded so that it can be found and undone."""

import contextlib
import fcntl
import json
from collections.abc import Iterator
from typing import NotRequired, TypedDict

from ..protocol import RoostError
from ..protocol.home import Home, open_private
from ..user_files import replace_file


class FileOrigin(TypedDict, total=False):
    """How a settings file was before Roost first edited it. This holds keys but never a value, which may be secret."""

    created: bool
    """Whether Roost made the file."""
    had: list[list[str | int]]
    """The keys that the user already had, which removal must keep."""
    added: list[list[str | int]]
    """The keys that Roost added, of those defaults that have `needs_record`."""
    blank: str
    """The file's text, if that was only white space."""


class SetupRecord(TypedDict):
    """One product's set-up in one settings folder."""

    files: dict[str, FileOrigin]
    variables: NotRequired[dict[str, str]]
    """The environment variables that led to the folder."""
    at: NotRequired[float]
    """When the set-up last changed a file."""
    programs: NotRequired[list[str]]
    """The interpreter and the script that the product's settings run."""


class ServiceRecord(TypedDict):
    manager: str
    path: str


class Ledger(TypedDict):
    products: dict[str, dict[str, SetupRecord]]
    """The record of each set-up, by the product's name and then by its settings folder."""
    folders: list[str]
    """The folders that set-ups made."""
    guards: list[str]
    """The git hooks that hold the commit guard."""
    service: ServiceRecord | None
    """What `roost daemon install` wrote."""


def _path(home: Home) -> str:
    return f"{home.path}/installed.json"


def read(home: Home) -> Ledger:
    """Read the record of what Roost has installed outside its home. It is empty if the file is missing."""
    empty: Ledger = {"products": {}, "folders": [], "guards": [], "service": None}
    try:
        with open(_path(home), "rb") as file:
            return empty | json.load(file)
    except FileNotFoundError:
        return empty
    except (OSError, ValueError, TypeError) as error:
        raise RoostError("STORAGE_FAILED", f"Cannot read {_path(home)}: {error}. Repair or delete it.") from None


def write(home: Home, ledger: Ledger) -> None:
    if ledger != read(home):
        replace_file(_path(home), json.dumps(ledger, indent=2).encode(), new_mode=0o600)


@contextlib.contextmanager
def editing(home: Home) -> Iterator[Ledger]:
    """Lock and read the record of what Roost has installed, and save it if the block ends without an error."""
    try:
        home.create()
        with open(f"{home.path}/installed.lock", "w", opener=open_private) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            ledger = read(home)
            yield ledger
            write(home, ledger)
    except OSError as error:
        raise RoostError("STORAGE_FAILED", f"Cannot write {error.filename or home.path}: {error.strerror}.") from None
