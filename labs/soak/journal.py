"""What the clients and commands saw for themselves, in one order, kept apart from Roost's records."""

import json
import os
from collections.abc import Iterator

CAPACITY = 2
"""Of the resource whose slots the commands record."""


def path() -> str:
    return os.path.join(os.environ["HOME"], "journal")


def note(kind: str, *facts: str | int) -> None:
    """One appending write, so that processes never mix their lines."""
    with open(path(), "ab", buffering=0) as file:
        file.write(json.dumps([kind, *facts]).encode() + b"\n")


def entries() -> Iterator[list]:
    with open(path(), "rb") as file:
        yield from (json.loads(line) for line in file if line.endswith(b"\n"))


def read(kind: str) -> list[tuple]:
    return [tuple(facts) for each, *facts in entries() if each == kind]
