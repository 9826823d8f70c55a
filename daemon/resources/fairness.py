"""Who gets what, as a pure function of the requests.

First come, first served: a request that must wait keeps its units from those behind it, so a large one is
never starved. The one exception is a request from inside a grant that the queue is itself waiting on.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Need(NamedTuple):
    resource: int
    units: int
    capacity: int


class Ask(NamedTuple):
    id: int
    needs: list[Need]
    within: frozenset[int] = frozenset()
    """The grants that cannot end until this is answered."""


class Link(NamedTuple):
    """One step of a deadlock."""

    waiter: int
    resource: int
    holder: int


class Plan(NamedTuple):
    granted: list[int]
    deadlocks: list[list[Link]]
    """Each begins with the request to refuse."""


def plan(held: list[Ask], waiting: list[Ask]) -> Plan:
    """`waiting` is in order of arrival."""
    result = Plan([], [])
    held, waiting = list(held), list(waiting)
    while True:
        chosen = list(_fitting(waiting, held, fair=True))
        if not chosen and any(ask.within for ask in waiting):
            if deadlocked := _stuck(waiting, held, fair=False):
                result.deadlocks.append(cycle := _cycle(deadlocked, held))
                waiting = [ask for ask in waiting if ask.id != cycle[0].waiter]
                continue
            nested = [ask for ask in _stuck(waiting, held, fair=True) if ask.within]
            chosen = list(_fitting(nested, held, fair=False))[:1]
        if not chosen:
            return result
        result.granted.extend(ask.id for ask in chosen)
        held += chosen
        waiting = _without(waiting, chosen)


def _without(asks: list[Ask], gone: list[Ask]) -> list[Ask]:
    ids = {ask.id for ask in gone}
    return [ask for ask in asks if ask.id not in ids]


def _usage(asks: Iterable[Ask]) -> Counter[int]:
    used = Counter[int]()
    for ask in asks:
        for need in ask.needs:
            used[need.resource] += need.units
    return used


def _lacking(ask: Ask, used: Counter[int]) -> list[int]:
    return [need.resource for need in ask.needs if need.units and used[need.resource] + need.units > need.capacity]


def _fitting(waiting: list[Ask], held: Iterable[Ask], *, fair: bool) -> Iterator[Ask]:
    used = _usage(held)
    for ask in waiting:
        fits = not _lacking(ask, used)
        if fits:
            yield ask
        for need in ask.needs if fits or fair else ():
            used[need.resource] += need.units


def _pinned(waiting: list[Ask], held: list[Ask]) -> list[Ask]:
    ids = {id for ask in waiting for id in ask.within}
    return [grant for grant in held if grant.id in ids]


def _stuck(waiting: list[Ask], held: list[Ask], *, fair: bool) -> list[Ask]:
    """Those that would still wait after every holder that can finish has finished."""
    while True:
        used, stuck = _usage(_pinned(waiting, held)), []
        for ask in waiting:
            # One that fits would run and finish, so it keeps nothing from those behind it.
            if _lacking(ask, used):
                stuck.append(ask)
                used.update(_usage([ask]) if fair else ())
        if len(stuck) == len(waiting):
            return stuck
        waiting = stuck


def _cycle(stuck: list[Ask], held: list[Ask]) -> list[Link]:
    pinned = _pinned(stuck, held)
    links: list[Link] = []
    ask = stuck[-1]
    while ask.id not in (waiters := [link.waiter for link in links]):
        resource = _lacking(ask, _usage(pinned))[0]
        holder = next(grant for grant in pinned if _usage([grant])[resource])
        links.append(Link(ask.id, resource, holder.id))
        ask = next(inner for inner in reversed(stuck) if holder.id in inner.within)
    cycle = links[waiters.index(ask.id) :]
    youngest = cycle.index(max(cycle))
    return cycle[youngest:] + cycle[:youngest]
