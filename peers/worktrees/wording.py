"""Naming files and commits in what a person reads."""

from collections.abc import Iterable

from ..protocol.wording import readable

_SHOWN_NAMES = 8


def listed(names: Iterable[str]) -> str:
    """Names in order, joined by commas. After the first few, the rest are only counted."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - _SHOWN_NAMES} more" if len(ordered) > _SHOWN_NAMES else ""
    return readable(", ".join(ordered[:_SHOWN_NAMES])) + rest


def short(commit: str) -> str:
    """A commit's id, shortened for a person to read."""
    return commit[:12]
