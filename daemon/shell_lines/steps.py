"""What reading a line gives."""

import os
from typing import NamedTuple

UNKNOWN = "\0"
"""Stands in a word for text that only running the line would tell."""


class Step(NamedTuple):
    """One command that the line may run."""

    argv: tuple[str, ...]
    directory: str
    env: dict[str, str]
    """The variables that the line sets for it."""
    outputs: tuple[str, ...] = ()
    """The files that it is redirected to."""
    granted: frozenset[str] = frozenset()
    """The resources that a `roost run` around it takes."""
    is_wrapper: bool = False
    """It only runs other commands, which are steps of their own."""

    @property
    def program(self) -> str:
        return os.path.basename(self.argv[0]) if self.argv else ""


class Line(NamedTuple):
    steps: list[Step]
    problem: str | None = None
    """Why the steps may not be all."""


class Unreadable(Exception):
    pass
