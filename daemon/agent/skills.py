"""Skills: folders with a SKILL.md. A prompt only lists them, and the agent reads one when it needs it."""

import functools
import os

from ..config.resolver import Standpoint
from ..core.table import Result
from ..core.transaction import Transaction
from . import headers, sources


class _Header(headers.Header):
    disable_model_invocation: bool = False


class Skill(Result):
    name: str
    description: str
    path: str


@functools.lru_cache(sources.MAX_FILES)
def parse(path: str, content: bytes) -> Skill | None:
    """Read a SKILL.md. Returns None for a skill that its author keeps from models."""
    header, _ = headers.read(content, _Header)
    name = header.name or os.path.basename(os.path.dirname(path))
    skill = Skill(name=name, description=headers.one_line(header.description), path=path)
    return None if header.disable_model_invocation else skill


def in_force(tx: Transaction, standpoint: Standpoint) -> list[Skill]:
    """Return the skills that an agent here is told about, sorted by name."""
    loaded = sources.load(tx, standpoint, "skills", parse)
    by_name = {each.name.lower(): each for _, each in loaded if isinstance(each, Skill)}
    return [by_name[name] for name in sorted(by_name)]


def readable_folders(tx: Transaction, standpoint: Standpoint) -> list[str]:
    """Return the real paths of the skills in force, which an agent may read without asking."""
    found = (os.path.split(skill.path) for skill in in_force(tx, standpoint))
    # Either the folder or its SKILL.md alone may be a link, and then the file's own path is needed too.
    return [os.path.realpath(path) for folder, name in found for path in (folder, f"{folder}/{name}")]
