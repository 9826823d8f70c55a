"""The requests that are waiting or granted, read once and indexed."""

import bisect
import functools
from collections import defaultdict
from typing import NamedTuple

from ...storage import resources as stored
from ...storage.database import Database
from ...storage.resources import NeedRecord, ResourceRequestRecord
from ..sessions.directory import SHELL


class Remainder(NamedTuple):
    """What a request still needs of a resource, after sharing the units of the grants that enclose it."""

    units: int
    """The units that must still be queued for."""
    shared_values: list[str]
    """The pool values that come from those grants."""


class LiveRequests:
    """A snapshot of all waiting and granted requests, oldest first. Later changes to them do not update it."""

    def __init__(self, db: Database) -> None:
        live = db.all(stored.LIVE)
        self.granted = [request for request in live if request.state == "granted"]
        self.waiting = [request for request in live if request.state == "waiting"]
        self.needs: dict[int, list[NeedRecord]] = defaultdict(list)
        """By the id of their request."""
        for need in db.each(stored.LIVE_NEEDS):
            self.needs[need.request_id].append(need)

    @functools.cached_property
    def holders(self) -> dict[int, list[ResourceRequestRecord]]:
        """The grants that hold units of each resource, by the resource's id."""
        return self._by_resource(self.granted)

    @functools.cached_property
    def queues(self) -> dict[int, list[ResourceRequestRecord]]:
        """The requests that wait for units of each resource, by the resource's id."""
        return self._by_resource(self.waiting)

    def _by_resource(self, requests: list[ResourceRequestRecord]) -> dict[int, list[ResourceRequestRecord]]:
        found: dict[int, list[ResourceRequestRecord]] = defaultdict(list)
        for request in requests:
            for need in self.needs[request.id]:
                if need.units:  # A need with none only passes through another grant.
                    found[need.resource_id].append(request)
        return found

    def units_in_use(self, resource_id: int) -> int:
        needs = (need for grant in self.holders[resource_id] for need in self.needs[grant.id])
        return sum(need.units for need in needs if need.resource_id == resource_id)

    def place(self, request: ResourceRequestRecord) -> int:
        """Return a waiting request's place, counted from 1, in the queue in which it is furthest back."""
        queues = (self.queues[need.resource_id] for need in self.needs[request.id] if need.units)
        ahead = (bisect.bisect_left(queue, request.id, key=lambda each: each.id) for queue in queues)
        return 1 + max(ahead, default=0)

    def own_grants(self, peer_id: int, *, for_tool_call: bool = False) -> list[ResourceRequestRecord]:
        """Return the grants that a peer holds itself, and not for a command. Its other requests share their units.

        The peer `shell` has none, since it stands for unrelated terminals. One tool call of an agent does not pass
        through the grant of another, so `for_tool_call` leaves those out.
        """
        own = [each for each in self.granted if each.peer_id == peer_id and not each.is_command and each.peer != SHELL]
        return [each for each in own if not each.tool] if for_tool_call else own

    def remainder(self, grants: list[ResourceRequestRecord], resource_id: int, units: int) -> Remainder:
        """Return how many of `units` a request must still queue for, if it shares what these grants already hold."""
        held = [need for grant in grants for need in self.needs[grant.id] if need.resource_id == resource_id]
        values = list(dict.fromkeys(value for need in held for value in need.values))
        return Remainder(max(0, units - sum(need.units for need in held)), values[:units])

    def unapproved(self, request: ResourceRequestRecord) -> list[NeedRecord]:
        """Return the needs of a request that wait for a controller's decision."""
        return [need for need in self.needs[request.id] if need.units and need.controller_id and not need.approved]
