"""Comparing files, folders and globs, all relative to one workspace."""

import functools
import re
from fnmatch import fnmatchcase

from ...peers.protocol import RoostError

WHOLE = "./"
STEM_CHARACTERS = 128
LAST_CHARACTER = "\U0010ffff"
MAX_COMPARISONS = 100_000
_GLANCES_A_COMPARISON = 100
_WILDCARD = re.compile(r"[*?\[]")
_NOT_LITERAL = re.compile(r"\[(?:.*\]|.*)|[*?/]", re.DOTALL)


def is_many(path: str) -> bool:
    return path.endswith("/") or bool(_WILDCARD.search(path))


def stem(path: str) -> str:
    """What every path that this one covers starts with."""
    return "" if path == WHOLE else _WILDCARD.split(path, maxsplit=1)[0].removesuffix("/")[:STEM_CHARACTERS]


@functools.lru_cache(1024)
def literals(pattern: str) -> list[str]:
    """Its longest few texts, which are in every path that it covers. They rule most paths out at a glance."""
    return [""] if pattern == WHOLE else sorted(_NOT_LITERAL.split(pattern), key=len, reverse=True)[:3]


class Comparer:
    """One request's comparisons. Many globs against many paths would hold up the daemon, so there is a limit."""

    def __init__(self) -> None:
        self._glances_left = MAX_COMPARISONS * _GLANCES_A_COMPARISON

    def spend(self, comparisons: int = 0, glances: int = 0) -> None:
        self._glances_left -= comparisons * _GLANCES_A_COMPARISON + glances
        if self._glances_left < 0:
            raise RoostError(
                "TOO_LARGE",
                f"This takes over {MAX_COMPARISONS:,} comparisons of paths. Name fewer, or begin globs with a folder.",
            )

    def covers(self, pattern: str, path: str) -> bool:
        """It covers what it matches and all that is inside that. `*` stays in a folder, and `**` crosses them."""
        self.spend(glances=10)
        return all(map(path.__contains__, literals(pattern))) and self._walk(pattern, path)[0]

    def overlap(self, one: str, other: str) -> bool:
        """Two patterns can overlap in ways that this does not see, such as `a*` and `*b`."""
        return any(
            self._walk(pattern, path)[1] if path.endswith("/") else self.covers(pattern, path)
            for pattern, path in ((one, other), (other, one))
        )

    def _walk(self, pattern: str, path: str) -> tuple[bool, bool]:
        """Whether the pattern is used up along the path, and whether it could still match further down."""
        words, names = _names(pattern), _names(path)
        self.spend(1, glances=2 * len(words) * len(names))

        def with_skips(reached: set[int]) -> set[int]:
            for place in range(len(words)):
                if place in reached and words[place] == "**":
                    reached.add(place + 1)
            return reached

        reached = with_skips({0})
        for name in names:
            if len(words) in reached or not reached:
                break
            # Equal names match too, for files such as `[id].tsx`.
            reached = with_skips(
                {n + (words[n] != "**") for n in reached if words[n] == name or fnmatchcase(name, words[n])}
            )
        return len(words) in reached, bool(reached)


def _names(path: str) -> list[str]:
    return [] if path == WHOLE else path.removesuffix("/").split("/")
