"""The names of peers and teams."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator

from .explain import quoted

_MAX_CHARACTERS = 64


def _checked(name: str) -> str:
    if not re.fullmatch(rf"[A-Za-z][A-Za-z0-9_-]{{0,{_MAX_CHARACTERS - 1}}}", name):
        raise ValueError(f"{quoted(name)} is not a name; a name is a letter, then up to 63 letters, digits, '-' or '_'")
    return name


Name = Annotated[str, AfterValidator(_checked)]


def slug(text: str, otherwise: str) -> str:
    """Reduce any text to at most 40 characters that are valid in a name. Return `otherwise` if none are left."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[A-Za-z0-9_]+", plain))[:40].rstrip("-") or otherwise


def numbered(name: str) -> Iterator[str]:
    """Yield `name`, `name-2`, `name-3` and so on, shortening the name where the number would not fit."""
    yield name
    for number in itertools.count(2):
        yield f"{name[: _MAX_CHARACTERS - len(str(number)) - 1]}-{number}"
