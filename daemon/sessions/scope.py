"""How far apart two peers are, and whether a scope reaches that far."""

import typing

from ..config.resolver import Standpoint
from ..config.schema import Scope

_NARROWEST_FIRST = typing.get_args(Scope)


def needed(one: Standpoint, other: Standpoint) -> Scope:
    """The narrowest scope that includes both callers or peers: one workspace, one repository or the machine."""
    if one.project_id != other.project_id:
        return "machine"
    return "workspace" if one.workspace == other.workspace else "repository"


def reaches(scope: Scope, needed: Scope) -> bool:
    """Whether `scope` is at least as wide as `needed`."""
    return _NARROWEST_FIRST.index(scope) >= _NARROWEST_FIRST.index(needed)
