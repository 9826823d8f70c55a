"""Deciding which waiting requests to grant, as a pure function of the requests.

The rule is first come, first served. A request that must wait reserves its units, so that later requests cannot starve
a large one. The one exception is a nested request: one made from inside a grant that the queue is waiting on.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Need(NamedTuple):
    """The units that a request wants of one resource, and that resource's capacity."""

    resource: int
    units: int
    capacity: int


class Ask(NamedTuple):
    """A request, waiting or granted, reduced to what the rule needs."""

    id: int
    needs: list[Need]
    within: frozenset[int] = frozenset()
    """The grants that cannot end until this is answered."""


class Link(NamedTuple):
    """One step of a deadlock: the request `waiter` lacks units of `resource`, which the grant `holder` has."""

    waiter: int
    resource: int
    holder: int


class Plan(NamedTuple):
    granted: list[int]
    deadlocks: list[list[Link]]
    """Each cycle begins with the request to refuse."""


def plan(held: list[Ask], waiting: list[Ask]) -> Plan:
    """Return the requests to grant now and the deadlocks to break. `waiting` is in order of arrival."""
    result = Plan([], [])
    held, waiting = list(held), list(waiting)
    while True:
        chosen = list(_grantable(waiting, held, fair=True))
        if not chosen and any(ask.within for ask in waiting):
            if deadlocked := _stuck_requests(waiting, held, fair=False):
                cycle = _find_cycle(deadlocked, held)
                result.deadlocks.append(cycle)
                waiting = [ask for ask in waiting if ask.id != cycle[0].waiter]
                continue
            # Only the order of the queue blocks these, so one of them may overtake.
            nested = [ask for ask in _stuck_requests(waiting, held, fair=True) if ask.within]
            chosen = list(_grantable(nested, held, fair=False))[:1]
        if not chosen:
            return result
        result.granted.extend(ask.id for ask in chosen)
        held += chosen
        waiting = _without(waiting, chosen)


def _without(asks: list[Ask], gone: list[Ask]) -> list[Ask]:
    ids = {ask.id for ask in gone}
    return [ask for ask in asks if ask.id not in ids]


def _units_by_resource(asks: Iterable[Ask]) -> Counter[int]:
    used = Counter[int]()
    for ask in asks:
        for need in ask.needs:
            used[need.resource] += need.units
    return used


def _lacking(ask: Ask, used: Counter[int]) -> list[int]:
    """Return the ids of the resources that have too few free units for a request, given the units that are `used`."""
    return [need.resource for need in ask.needs if need.units and used[need.resource] + need.units > need.capacity]


def _grantable(waiting: list[Ask], held: Iterable[Ask], *, fair: bool) -> Iterator[Ask]:
    """Yield the waiting requests that fit beside the grants. With `fair`, one that must wait reserves its units."""
    used = _units_by_resource(held)
    for ask in waiting:
        fits = not _lacking(ask, used)
        if fits:
            yield ask
        if fits or fair:
            for need in ask.needs:
                used[need.resource] += need.units


def _pinned_grants(waiting: list[Ask], held: list[Ask]) -> list[Ask]:
    """Return the grants that cannot end yet, because a request made from inside them is waiting."""
    ids = {id for ask in waiting for id in ask.within}
    return [grant for grant in held if grant.id in ids]


def _stuck_requests(waiting: list[Ask], held: list[Ask], *, fair: bool) -> list[Ask]:
    """Return the requests that would still wait after every holder that can finish has finished.

    Without `fair`, no order of granting could serve them, so they are deadlocked.
    """
    while True:
        used, stuck = _units_by_resource(_pinned_grants(waiting, held)), []
        for ask in waiting:
            # One that fits would run and finish, so it keeps nothing from those behind it.
            if _lacking(ask, used):
                stuck.append(ask)
                if fair:
                    used.update(_units_by_resource([ask]))
        if len(stuck) == len(waiting):
            return stuck
        waiting = stuck


def _find_cycle(stuck: list[Ask], held: list[Ask]) -> list[Link]:
    """Follow deadlocked requests to the grants that block them until one repeats. The youngest waiter comes first."""
    pinned = _pinned_grants(stuck, held)
    links: list[Link] = []
    ask = stuck[-1]
    while ask.id not in (waiters := [link.waiter for link in links]):
        resource = _lacking(ask, _units_by_resource(pinned))[0]
        holder = next(grant for grant in pinned if _units_by_resource([grant])[resource])
        links.append(Link(ask.id, resource, holder.id))
        ask = next(inner for inner in reversed(stuck) if holder.id in inner.within)
    cycle = links[waiters.index(ask.id) :]
    youngest = cycle.index(max(cycle))
    return cycle[youngest:] + cycle[:youngest]
