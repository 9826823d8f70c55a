"""How a folder uses something from a later folder, which it may not import.

The earlier folder declares a `Slot` with the type that it needs. `app/reactions.py` fills every slot, so that one file
shows what reacts to what, and in which order.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar, cast

if TYPE_CHECKING:
    from .engine import Engine

T = TypeVar("T")


class Slot(Generic[T]):
    """A value that each daemon has one of."""

    def __init__(self, create: Callable[[Engine], T] | None = None) -> None:
        """A slot with `create` is not filled by the app. It holds state in memory, which is made at its first use."""
        self._create = create

    def of(self, engine: Engine) -> T:
        """The slot's value in this daemon."""
        try:
            return cast(T, engine.slots[self])
        except KeyError:
            if not self._create:
                raise
        created = engine.slots[self] = self._create(engine)
        return created

    def filled_with(self, value: T) -> Filling:
        """Pair this slot with its value, as one entry of the `wiring` that an `Engine` is given."""
        return Filling(self, value)


class Filling(NamedTuple):
    """A slot with the value that the app gives it."""

    slot: object
    value: object
