"""What a resource is, from where one stands: `resources set` over the configuration over the defaults."""

import functools
from dataclasses import replace
from typing import NamedTuple

from ...storage import resources as stored
from ...storage.database import Row
from ..config.resolver import RESOLVER, Standpoint
from ..config.schema import Resource
from ..core.call import Call
from ..core.transaction import Transaction
from ..sessions.actor import Actor
from ..text.resource_names import default_variable, pool_values


class Definition(NamedTuple):
    capacity: int
    values: list[str]
    variable: str


@functools.cache
def _unconfigured() -> Resource:
    return Resource()


@functools.lru_cache(64)
def _written_out(*written: str) -> list[str]:
    return pool_values(list(written))


def configured(tx: Transaction, standpoint: Standpoint, name: str) -> Resource:
    # With no settings at all, a queue that exists must still move: at the default, one holder at a time.
    settings = RESOLVER.of(tx.engine).resolve_kept(standpoint).in_force
    return (settings and settings.resources.get(name)) or _unconfigured()


def limits(call: Call, overrides: str, name: str) -> tuple[object, ...]:
    """What the settings would say of a resource's size and scope, if the caller had these overrides."""
    settings = configured(call.tx, replace(call.caller, overrides=overrides), name)
    return settings.scope, settings.capacity, settings.values


def define(tx: Transaction, standpoint: Standpoint, resource: Row) -> Definition:
    """`resource` is a resource's row, or a need's."""
    settings = configured(tx, standpoint, resource.name)
    values = _written_out(*(resource.pool or settings.values))
    capacity = resource.capacity or settings.capacity or len(values) or 1
    variable = resource.env or settings.env or default_variable(resource.name)
    return Definition(min(capacity, len(values) or capacity), values, variable)


def owner_of(call: Call, name: str) -> int:
    """The `project_id` of the resource that this name means to the caller."""
    settings = Actor.of(call).settings().resources.get(name)
    if not settings or settings.scope != "project":
        return stored.MACHINE
    # As elsewhere, what `resources set` gave wins, so no setting leads around a controller.
    shared = call.db.one(stored.BY_NAME, name=name, project_id=stored.MACHINE)
    return (
        stored.MACHINE
        if shared and (shared.controller_id or shared.capacity or shared.pool)
        else call.caller.project_id
    )


def find(call: Call, name: str) -> Row:
    """A resource exists as soon as it is named."""
    named = {"name": name, "project_id": owner_of(call, name)}
    return call.db.one(stored.BY_NAME, **named) or call.db.get(
        stored.resources, call.db.insert(stored.resources, **named)
    )
