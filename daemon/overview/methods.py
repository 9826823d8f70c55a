"""The overview."""

import functools
import json
from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError, places
from ...storage import overview as stored
from ...storage import resources, runs, sessions
from ...storage.database import Row
from ...storage.events import LAST_SEQ
from ...storage.messaging import unread_count
from ..core.call import Call
from ..core.table import Params, method
from ..core.values import iso
from ..messaging.models import IDS as MESSAGE_IDS
from ..notices import board
from ..resources import definitions
from ..resources.models import IDS as REQUEST_IDS
from ..resources.views import resource_view
from ..sessions import directory
from ..sessions.actor import Actor
from ..sessions.models import address, branch_of
from . import work
from .models import TEXT_CHARACTERS, MessageRow, NoticeRow, Overview, PeerRow, ResourceRow, Threads
from .waits import Waits

_MOST_TEAMS = 20
_MOST_MESSAGES = 30
_MOST_QUEUED = 20
_FINISHED_SECONDS = 3600


class GetOverview(Params):
    machine: Annotated[bool, Field(description="Every project. Not for a model.")] = False
    limit: Annotated[int, Field(ge=1, le=1000, description="The most notices, peers, goals and resources.")] = 250
    pages: Annotated[
        dict[str, Annotated[int, Field(ge=0, lt=2**62)]] | None,
        Field(description=f"By a team's id, how many of its tasks to skip. The next {work.PAGE_TASKS} are listed."),
    ] = None


def _peers(call: Call, waits: Waits, found: list[Row]) -> list[PeerRow]:
    branch = functools.cache(functools.partial(branch_of, call.db))
    return [
        PeerRow(
            project=peer.project,
            name=peer.name,
            kind=peer.kind,
            phase=peer.phase or "offline",
            doing=peer.doing,
            branch=branch(peer.workspace),
            workspace=peer.workspace,
            unread=unread_count(call.db, peer.id),
            waits=waits.of_peer(peer),
        )
        for peer in found
    ]


def _resources(call: Call, waits: Waits, params: GetOverview) -> tuple[list[ResourceRow], int]:
    """And how many are held or awaited. One that may need its controller is never cut."""
    ledger = waits.ledger
    seen = call.db.all(resources.EVERY) if params.machine else definitions.visible_to(call.tx, Actor.of(call))
    wanted = {need.resource_id for needs in ledger.needs.values() for need in needs}
    seen.sort(key=lambda each: (each.id not in wanted, each.name))
    controlled = [each for each in seen[params.limit :] if each.controller_id and each.id in wanted]
    rows = [
        ResourceRow(
            **dict(
                resource_view(call.tx, Actor.of(call), ledger, each, most_queued=_MOST_QUEUED, with_durations=False)
            ),
            project=(project := call.db.get(sessions.projects, each.project_id)) and project.name,
            waiting=len(queue := ledger.queues[each.id]),
            undecided=[
                REQUEST_IDS.show(request.id)
                for request in queue[:_MOST_QUEUED]
                if any(need.resource_id == each.id for need in ledger.unapproved(request))
            ],
        )
        for each in seen[: params.limit] + controlled
    ]
    return rows, sum(each.id in wanted for each in seen)


def _message(call: Call, message: Row, *, with_text: bool) -> MessageRow:
    sender, to = (call.db.one(sessions.BY_ID, id=id) for id in (message.sender_id, message.recipient_id))
    return MessageRow(
        project=to.project,
        id=MESSAGE_IDS.show(message.id),
        sender=address(sender.name, sender.project, to.project),
        to=to.name,
        state=message.state,
        sent_at=iso(message.sent_at),
        text=message.text if with_text else None,
    )


def _directory(call: Call, name: str) -> str | None:
    """A folder that still belongs to the project."""
    project = call.db.one(sessions.PROJECT_BY_NAME, name=name)
    if (place := places.locate(project.path)).project == project.path:
        return place.workspace
    known = {peer.workspace for peer in call.db.all(sessions.IN_PROJECT, project_id=project.id)}
    return next((path for path in sorted(known) if places.locate(path).project == project.path), None)


@method("overview.get", "reads", in_client=True)
def overview(call: Call, params: GetOverview) -> Overview:
    """What is going on in this project or on the machine, and what each thing waits for. Every list is bounded."""
    db, caller, model = call.db, call.caller, Actor.of(call).model()
    if model and params.machine:
        raise RoostError("NOT_ALLOWED", f"{model.name} is a model, and may see only its own project.")
    project_id, waits = None if params.machine else caller.project_id, Waits(call)
    me = Actor.of(call).peer_unless_shell() or db.one(
        sessions.BY_NAME, project_id=caller.project_id, name=directory.SHELL
    )
    found = {
        "notices": db.all(
            stored.NOTICES,
            project_id=project_id,
            limit=params.limit,
            asking=json.dumps(list(board.DECISIONS.of(call.tx.engine))),
        ),
        "peers": db.all(stored.PEERS, project_id=project_id, limit=params.limit),
        "goals": db.all(stored.GOALS, project_id=project_id, limit=params.limit, peer_id=me.id if me else 0),
        "teams": db.all(stored.TEAMS, project_id=project_id, limit=_MOST_TEAMS, since=call.tx.now - _FINISHED_SECONDS),
    }
    totals = {name: rows[0].total if rows else 0 for name, rows in found.items()}
    totals["online"] = found["peers"][0].online if found["peers"] else 0
    resource_rows, totals["resources"] = _resources(call, waits, params)
    goals = (work.goal_row(call, waits, each) for each in found["goals"])
    messages = db.all(stored.MESSAGES, project_id=project_id, limit=_MOST_MESSAGES, characters=TEXT_CHARACTERS)
    shown = Overview(
        seq=db.value(LAST_SEQ),
        at=iso(call.tx.now),
        project=caller.project,
        peer=me.name if me else directory.SHELL,
        unread=unread_count(db, me.id) if me else 0,
        directories={},
        page_tasks=work.PAGE_TASKS,
        threads=Threads(
            in_use=db.one(runs.THREADS, root_id=None).machine, limit=Actor.of(call).settings().teams.max_machine_threads
        ),
        totals=totals,
        notices=[NoticeRow(**dict(board.view(call.tx, each)), project=each.project) for each in found["notices"]],
        peers=_peers(call, waits, found["peers"]),
        goals=sorted(goals, key=lambda each: (each.project, each.place)),
        teams=[work.team_row(call, waits, each.id, params.pages or {}) for each in found["teams"]],
        runs=work.run_rows(call, waits, project_id),
        resources=resource_rows,
        messages=[_message(call, each, with_text=not model) for each in messages],
    )
    rows = (*shown.notices, *shown.peers, *shown.goals, *shown.teams, *shown.runs, *shown.resources, *shown.messages)
    others = {row.project for row in rows if row.project and row.project != caller.project}
    shown.directories = {name: path for name in others if (path := _directory(call, name))}
    return shown
