"""What a product's module declares."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from .documents import Document
from .entries import Entry

Variables = Mapping[str, str]

MARK = "writes this file, and `--remove` deletes it."
"""A whole file is Roost's only while it says this."""


class Settings(NamedTuple):
    """A file that Roost shares with the user."""

    path: str
    syntax: type[Document]
    entries: list[Entry]
    blank: str = "{}\n"


class Addition(NamedTuple):
    """Whole files, by path. None is written if the user has one of them, or one of `rivals`."""

    name: str
    files: dict[str, str]
    rivals: tuple[str, ...] = ()
    is_needed: bool = False


class Layout(NamedTuple):
    folder: str
    settings: list[Settings]
    additions: list[Addition]
    next_step: str
    """What makes it connect."""
    limits: tuple[str, ...] = ()


CANNOT_ASK = "It cannot put Roost's question to you, so a step that needs your word is denied, with the way forward."


def folder(variables: Variables, name: str, default: str) -> str:
    """The folder that a variable names, or else `default` in the user's home."""
    return os.path.normpath(variables.get(name) or os.path.join(variables["HOME"], default))
