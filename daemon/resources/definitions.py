"""What a resource's name means: its scope, capacity and pool.

What `roost resources set` stored wins over the settings, and the settings win over the defaults.
"""

import functools
from typing import NamedTuple

from ...storage import resources as stored
from ...storage.resources import NeedRecord, ResourceRecord
from ..config.resolver import RESOLVER, Standpoint
from ..config.schema import Resource
from ..core.transaction import Transaction
from ..sessions.actor import Actor
from ..text.resource_names import default_variable, pool_values


class Definition(NamedTuple):
    capacity: int
    values: list[str]
    """The pool, from which each granted unit gets a value of its own. Empty if the resource has no pool."""
    variable: str
    """The environment variable that carries the granted values."""


@functools.cache
def _default_settings() -> Resource:
    return Resource()


@functools.lru_cache(64)
def _expanded_pool(*written: str) -> list[str]:
    return pool_values(list(written))


def configured(tx: Transaction, standpoint: Standpoint, name: str) -> Resource:
    """Return the settings of the resource with this name, as seen from a workspace with its overrides."""
    settings = RESOLVER.of(tx.engine).resolve_kept(standpoint).in_force
    if settings and name in settings.resources:
        return settings.resources[name]
    # Even with unusable settings, a queue that exists must move. By default it has one holder at a time.
    return _default_settings()


def define(tx: Transaction, standpoint: Standpoint, resource: ResourceRecord | NeedRecord) -> Definition:
    """Combine a resource's stored columns, which a need also carries, with its settings."""
    settings = configured(tx, standpoint, resource.name)
    values = _expanded_pool(*(resource.pool or settings.values))
    capacity = resource.capacity or settings.capacity or len(values) or 1
    if values:
        capacity = min(capacity, len(values))
    return Definition(capacity, values, resource.env or settings.env or default_variable(resource.name))


def _project_id_for(tx: Transaction, actor: Actor, name: str) -> int:
    """Return the `project_id` of the resource that a name means to the actor: its own project's, or `MACHINE`."""
    settings = actor.settings().resources.get(name)
    if not settings or settings.scope != "project":
        return stored.MACHINE
    # What `resources set` gave to the machine's resource wins, so that no setting leads around a controller.
    shared = tx.db.one(stored.BY_NAME, name=name, project_id=stored.MACHINE)
    if shared and (shared.controller_id or shared.capacity or shared.pool):
        return stored.MACHINE
    return actor.project_id


def visible_to(tx: Transaction, actor: Actor) -> list[ResourceRecord]:
    """Return the stored resources that the actor can name."""
    return [each for each in tx.db.all(stored.EVERY) if each.project_id == _project_id_for(tx, actor, each.name)]


def find_or_create(tx: Transaction, actor: Actor, name: str) -> ResourceRecord:
    """Return the resource that a name means to the actor. A resource exists as soon as it is named."""
    project_id = _project_id_for(tx, actor, name)
    if resource := tx.db.one(stored.BY_NAME, name=name, project_id=project_id):
        return resource
    return tx.db.require(stored.resources, tx.db.insert(stored.resources, name=name, project_id=project_id))
