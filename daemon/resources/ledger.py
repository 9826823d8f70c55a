"""The live requests at one moment, and how they are shown."""

import bisect
import functools
from collections import defaultdict

from ...peers.protocol import GRANTS_VARIABLE
from ...peers.protocol.durations import span
from ...peers.protocol.wording import headline
from ...storage import resources as stored
from ...storage import sessions
from ...storage.database import Row
from ..core.processes import pid_of
from ..core.transaction import Transaction
from ..core.values import iso
from ..sessions.directory import SHELL
from ..sessions.models import address
from .definitions import define
from .models import IDS, Request

_SHOWN_HOLDERS = 3


def marker(request: Row) -> str:
    """What stands for a grant in `ROOST_GRANTS`."""
    return f"{IDS.show(request.id)}:{request.process}"


class Ledger:
    def __init__(self, tx: Transaction, *, timed: bool = True) -> None:
        """Without `timed`, a reason says nothing that only time would make false."""
        self._tx = tx
        self._timed = timed
        live = tx.db.all(stored.LIVE)
        self.granted = [request for request in live if request.state == "granted"]
        self.waiting = [request for request in live if request.state == "waiting"]
        self.needs: dict[int, list[Row]] = defaultdict(list)
        for need in tx.db.each(stored.LIVE_NEEDS):
            self.needs[need.request_id].append(need)

    @functools.cached_property
    def holders(self) -> dict[int, list[Row]]:
        return self._by_resource(self.granted)

    @functools.cached_property
    def queues(self) -> dict[int, list[Row]]:
        return self._by_resource(self.waiting)

    def _by_resource(self, requests: list[Row]) -> dict[int, list[Row]]:
        """Oldest first, without those that only pass through another grant."""
        found = defaultdict(list)
        for request in requests:
            for need in self.needs[request.id]:
                if need.units:
                    found[need.resource_id].append(request)
        return found

    def units(self, request: Row, resource_id: int) -> int:
        return sum(need.units for need in self.needs[request.id] if need.resource_id == resource_id)

    def own_grants(self, peer_id: int, for_tool: str | None = None) -> list[Row]:
        """Those that a peer holds itself. `shell` stands for unrelated terminals, which share nothing.

        Nor do two of an agent's tool calls.
        """
        own = (each for each in self.granted if each.peer_id == peer_id and not each.is_command and each.peer != SHELL)
        return [each for each in own if not (for_tool and each.tool)]

    def beyond(self, grants: list[Row], resource_id: int, units: int) -> dict[str, int | str | None]:
        """A need's columns. What these grants hold passes through, and only the rest is asked for."""
        same = [need for grant in grants for need in self.needs[grant.id] if need.resource_id == resource_id]
        values = list(dict.fromkeys(value for need in same for value in need.values))[:units]
        return {
            "units": max(0, units - sum(need.units for need in same)),
            "values": values,
        }

    def unapproved(self, request: Row) -> list[Row]:
        return [need for need in self.needs[request.id] if need.units and need.controller_id and not need.approved]

    def explained(self, request: Row, seen_from: str) -> Request:
        """With its place, and what it waits for."""
        shown = view(self._tx, request, seen_from)
        if request.state == "waiting":
            needs = [need for need in self.needs[request.id] if need.units]
            ahead = (bisect.bisect_left(self.queues[n.resource_id], request.id, key=lambda r: r.id) for n in needs)
            shown.place = 1 + max(ahead, default=0)
            causes = [self._undecided(need, seen_from) for need in self.unapproved(request)]
            causes += filter(None, (self._held(need, seen_from) for need in needs))
            otherwise = "its task waits for a thread, or " * bool(request.task_id)
            shown.reason = "; ".join(causes) or f"{otherwise}an earlier request is waiting for the same units"
        return shown

    def _undecided(self, need: Row, seen_from: str) -> str:
        controller = self._tx.db.one(sessions.BY_ID, id=need.controller_id)
        name = address(controller.name, controller.project, seen_from)
        return f"{name}, the controller of {need.name}, {'has not decided' if controller.session else 'is offline'}"

    def _held(self, need: Row, seen_from: str) -> str:
        holders = self.holders[need.resource_id]
        each = [
            describe(one, seen_from) + f" for {span(self._tx.now - one.changed_at)} so far" * self._timed
            for one in holders[:_SHOWN_HOLDERS]
        ]
        more = f" and {len(holders) - _SHOWN_HOLDERS} more" if len(holders) > _SHOWN_HOLDERS else ""
        return f"{need.name} is held by {', '.join(each)}{more}" if holders else ""


def describe(request: Row, seen_from: str) -> str:
    purpose = (
        f"running `{headline(request.purpose)}`" if request.is_command or request.tool else headline(request.purpose)
    )
    doing = f", {purpose}" if purpose else ""
    return f"{address(request.peer, request.project, seen_from)} ({IDS.show(request.id)}{doing})"


def view(tx: Transaction, request: Row, seen_from: str) -> Request:
    env = {}
    if request.state == "granted":
        pooled = [need for need in tx.db.all(stored.NEEDS, id=request.id) if need.values]
        env = {define(tx, request, need).variable: ",".join(need.values) for need in pooled}
        env |= {GRANTS_VARIABLE: marker(request)} if request.is_command else {}
    return Request(
        id=IDS.show(request.id),
        state=request.state,
        peer=address(request.peer, request.project, seen_from),
        resources=request.asked,
        purpose=request.purpose,
        pid=pid_of(request.process) if request.is_command else None,
        since=iso(request.changed_at),
        env=env,
        reason=request.refusal,
    )
