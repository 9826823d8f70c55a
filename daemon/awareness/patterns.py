"""Comparing files, folders and globs, all relative to one workspace."""

import functools
import re
from fnmatch import fnmatchcase

from ...peers.protocol import RoostError

WHOLE = "./"
"""The path of the workspace itself."""
STEM_CHARACTERS = 128
LAST_CHARACTER = "\U0010ffff"
"""Appended to a prefix, this gives the upper bound of the texts that begin with that prefix."""
MAX_COMPARISONS = 100_000
_GLANCES_A_COMPARISON = 100
_WILDCARD = re.compile(r"[*?\[]")
_NOT_LITERAL = re.compile(r"\[(?:.*\]|.*)|[*?/]", re.DOTALL)


def is_many(path: str) -> bool:
    """Whether a path is a folder or a glob, and so can stand for more than one file."""
    return path.endswith("/") or bool(_WILDCARD.search(path))


def stem(path: str) -> str:
    """Return the text before a path's first wildcard: a prefix of all that it covers, which an index can search for."""
    return "" if path == WHOLE else _WILDCARD.split(path, maxsplit=1)[0].removesuffix("/")[:STEM_CHARACTERS]


@functools.lru_cache(1024)
def literals(pattern: str) -> list[str]:
    """Return a pattern's three longest runs of plain text. A path that lacks one of them cannot match."""
    return [""] if pattern == WHOLE else sorted(_NOT_LITERAL.split(pattern), key=len, reverse=True)[:3]


class Comparer:
    """Compares paths for one request, within a limit, since many globs against many paths would hold up the daemon."""

    def __init__(self) -> None:
        self._glances_left = MAX_COMPARISONS * _GLANCES_A_COMPARISON

    def spend(self, comparisons: int = 0, glances: int = 0) -> None:
        """Count work against the limit. A glance is a cheap test, such as a search for a substring."""
        self._glances_left -= comparisons * _GLANCES_A_COMPARISON + glances
        if self._glances_left < 0:
            raise RoostError(
                "TOO_LARGE",
                f"This takes over {MAX_COMPARISONS:,} comparisons of paths. Name fewer, or begin globs with a folder.",
            )

    def covers(self, pattern: str, path: str) -> bool:
        """Whether a pattern matches a path or a folder above it. `*` stays in a folder, and `**` crosses folders."""
        self.spend(glances=10)
        return all(text in path for text in literals(pattern)) and self._walk(pattern, path)[0]

    def overlap(self, one: str, other: str) -> bool:
        """Whether either pattern covers the other or reaches into it. Overlaps like `a*` and `*b` are missed."""
        return any(
            self._walk(pattern, path)[1] if path.endswith("/") else self.covers(pattern, path)
            for pattern, path in ((one, other), (other, one))
        )

    def _walk(self, pattern: str, path: str) -> tuple[bool, bool]:
        """Match a pattern along a path. Return whether it covers the path, and whether it may match deeper down."""
        pattern_parts, path_parts = _names(pattern), _names(path)
        self.spend(1, glances=2 * len(pattern_parts) * len(path_parts))

        def with_skips(reached: set[int]) -> set[int]:
            for place in range(len(pattern_parts)):
                if place in reached and pattern_parts[place] == "**":
                    reached.add(place + 1)
            return reached

        reached = with_skips({0})  # How many of the pattern's parts are matched, under each possible reading.
        for name in path_parts:
            if len(pattern_parts) in reached or not reached:
                break
            # Equal names match too, for files such as `[id].tsx`.
            matching = [n for n in reached if pattern_parts[n] == name or fnmatchcase(name, pattern_parts[n])]
            reached = with_skips({n if pattern_parts[n] == "**" else n + 1 for n in matching})
        return len(pattern_parts) in reached, bool(reached)


def _names(path: str) -> list[str]:
    """Split a path or a glob into its parts. The workspace itself has none."""
    return [] if path == WHOLE else path.removesuffix("/").split("/")
