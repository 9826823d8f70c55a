"""How resources, their pools and their variables are written."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from .explain import quoted

MAX_POOL_VALUES = 10_000


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w:./@+-]{0,127}", name):
        raise ValueError(f"{quoted(name)} is not a resource's name; use up to 128 letters, digits and _-:./@+")
    return name


ResourceName = Annotated[str, AfterValidator(_checked_name)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


def _as_range(written: str) -> range | None:
    """Read text such as `8000-8009` as a range of numbers. Return None for any other text."""
    ends = re.fullmatch(r"([1-9]\d{0,8})-([1-9]\d{0,8})", written)
    return range(int(ends[1]), int(ends[2]) + 1) if ends and int(ends[1]) <= int(ends[2]) else None


def checked_values(written: list[str]) -> list[str]:
    """Return a pool's values as they were written, or raise ValueError if they are too many or malformed."""
    if sum(len(_as_range(each) or [each]) for each in written) > MAX_POOL_VALUES:
        raise ValueError(f"a pool has at most {MAX_POOL_VALUES:,} values")
    if any(not each or "\0" in each or "," in each for each in written):
        raise ValueError("a value cannot be empty, or hold a comma or a NUL")
    return written


def pool_values(written: list[str]) -> list[str]:
    """Return a pool's values with ranges written out and duplicates removed."""
    return list(dict.fromkeys(str(value) for each in written for value in _as_range(each) or [each]))


def default_variable(resource: str) -> str:
    """Return the environment variable that carries a pool's granted values, unless the user names another."""
    return "ROOST_RESOURCE_" + re.sub(r"[^A-Z0-9]", "_", resource.upper())
