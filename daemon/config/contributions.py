"""What installed extensions add, as the capabilities that come before `extensions` see it."""

from collections.abc import Callable, Mapping
from typing import Literal

from ..core.engine import Engine
from ..core.transaction import Transaction
from ..core.wiring import Slot
from .resolver import Standpoint

CONTRIBUTED_FILES = Slot[
    Callable[[Engine, Standpoint, Literal["agents", "skills", "goals", "tools"]], Mapping[str, tuple[str, bytes]]]
]()
"""Gives the path and the content of each file of one kind, by its name."""
REPORT_PROBLEMS = Slot[Callable[[Transaction, Standpoint], list[str]]]()
"""Keeps a notice for each settings file or extension that has a problem, and gives those problems in words."""
ANY_RUNTIME_IS_TRUSTED = Slot[Callable[[Engine], bool]]()
"""Says whether the user has accepted the code of any extension."""
