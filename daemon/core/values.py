"""How times and ids are shown and read."""

import functools
import time

from ...peers.protocol import RoostError


def iso(seconds: float) -> str:
    """A Unix time in ISO 8601, in UTC and to the millisecond."""
    return f"{_whole_second(int(seconds))}.{int(seconds % 1 * 1000):03d}+00:00"


@functools.lru_cache(64)
def _whole_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def iso_or_none(seconds: float | None) -> str | None:
    return None if seconds is None else iso(seconds)


class Ids:
    """Ids for users, which are row numbers after their kind's initial: `m12` for a message."""

    def __init__(self, kind: str, hint: str, initial: str | None = None) -> None:
        """`hint` tells a user who gave an unknown id how to find the right one."""
        self._initial = initial or kind[0]
        self._kind = kind
        self._hint = hint

    def show(self, number: int) -> str:
        return f"{self._initial}{number}"

    def read(self, id: str) -> int:
        """The row number in an id. Raises `NOT_FOUND` if the id is malformed."""
        digits = id.lower().removeprefix(self._initial)
        if not (digits.isascii() and digits.isdigit() and len(digits) < 19):
            raise self.unknown(id)
        return int(digits)

    def unknown(self, id: str) -> RoostError:
        return RoostError("NOT_FOUND", f"There is no {self._kind} {id[:64]!r} here. {self._hint}")


def count(number: int, noun: str) -> str:
    """A number with its noun, as in `1 task` or `1,200 tasks`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
