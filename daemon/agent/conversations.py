"""Conversations with Roost's own agent."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import conversations as stored
from ...storage import runs
from ...storage.database import Row
from ...storage.runs import OWN_RUNNER
from ..config import providers
from ..core import processes
from ..core.call import Call
from ..core.table import Params, Result, Wait, method
from ..core.values import iso
from ..goals import models as goal_models
from ..goals import naming, stopping
from ..permissions import authority
from ..runs import hosts, launching, ownership
from ..runs.limits import require_threads
from ..runs.models import HostPid
from ..sessions import presence
from ..sessions.actor import Actor
from ..text.names import Name
from ..text.rules.spelling import Mode
from . import definitions, history, work
from .models import IDS, Message

Text = Annotated[str, Field(pattern=r"\S", max_length=1 << 20)]


class Start(Params):
    host: HostPid
    resume: Annotated[str | None, Field(description="A conversation's id, a goal's, or `last`.")] = None
    name: Annotated[Name | None, Field(description="Its peer's. Without it, one is generated.")] = None
    agent: Annotated[str | None, Field(description="A definition.")] = None
    model: str | None = None
    mode: Mode | None = None
    allow: launching.Allow = []
    attended: Annotated[bool, Field(description="Whether somebody will answer its questions.")] = False
    system: Annotated[Text | None, Field(description="Replaces the base of the system prompt.")] = None
    append_system: Text | None = None


class NameConversation(Params):
    id: str


class Close(NameConversation):
    wait: Wait = 0


class ListConversations(Params):
    limit: Annotated[int, Field(ge=1, le=1000)] = 20


class Conversation(Result):
    id: str
    title: str | None
    agent: str | None
    peer: Annotated[str | None, Field(description="Its peer, while it is open.")]
    goal: Annotated[str | None, Field(description="The latest that it worked on.")]
    updated_at: str


def _open_host(call: Call, conversation: Row) -> Row:
    host = conversation.host_id and call.db.one(runs.HOST_BY_ID, id=conversation.host_id)
    return host if host and host.state == "working" else None


def _view(call: Call, conversation: Row) -> Conversation:
    host = _open_host(call, conversation)
    return Conversation(
        id=IDS.show(conversation.id),
        title=conversation.title,
        agent=conversation.agent,
        peer=host and host.peer,
        goal=conversation.goal_id and goal_models.IDS.show(conversation.goal_id),
        updated_at=iso(conversation.updated_at),
    )


def _is_goal(id: str | None) -> bool:
    return (id or "").lower().startswith("g")


def _find(call: Call, id: str) -> Row:
    if id == "last":
        found = call.db.one(stored.LAST, project_id=call.caller.project_id)
    elif _is_goal(id):
        found = call.db.one(stored.OF_GOAL, goal_id=naming.find(call.tx, Actor.of(call), id).id)
    else:
        found = call.db.get(stored.conversations, IDS.read(id))
    if not found or found.project_id != call.caller.project_id:
        raise IDS.unknown(id)
    return found


def own(call: Call, id: str) -> tuple[Row, Row]:
    """The conversation, and its host if it is open. What is sent counts as the user's word, so no agent may send it."""
    conversation = _find(call, id)
    if host := _open_host(call, conversation):
        ownership.require(call.tx, Actor.of(call), host.id)
    return conversation, host


@method("conversations.start", "changes")
def start(call: Call, params: Start) -> Conversation:
    """Have a host hold a new or a stored conversation, until it is closed or the calling process dies."""
    earlier = params.resume and _find(call, params.resume)
    if earlier and (holder := _open_host(call, earlier)) and processes.is_alive(earlier.client):
        raise RoostError("NAME_IN_USE", f"{IDS.show(earlier.id)} is open as {holder.peer}. Close that first.")
    if earlier and not earlier.host_id and call.db.value(stored.RUNNING, id=earlier.id):
        raise RoostError(
            "INVALID_STATE", f"A task, a worker or a sub-agent is still at work in {IDS.show(earlier.id)}."
        )
    conversation = earlier or history.begin(call.tx, call.caller.project_id)
    chosen = params.model_dump(include={"agent", "model", "system", "append_system"}, exclude_none=True)
    conversation = call.db.update(stored.conversations, conversation, client=call.client.process, **chosen)
    peer = (
        presence.claim_name(call.tx, Actor.of(call), params.name, exact=True)
        if params.name
        else presence.generate_peer(call.tx, Actor.of(call), "agent")
    )
    columns = {
        "runner": OWN_RUNNER,
        "allow": params.allow,
        "mode": params.mode,
        "attended": params.attended,
    }
    host = launching.register_host(
        call.tx, Actor.of(call), "conversation", params.host, peer, detached=False, **columns
    )
    authority.require_narrow_workspace(call.tx, host)
    if model := Actor.of(call).model():
        require_threads(call.tx, host)
        if (
            params.mode not in (None, "plan", "restricted")
            or params.resume
            or authority.extra_permissions(call.tx, Actor.of(call), model, host)
        ):
            raise RoostError("NOT_ALLOWED", f"{model.name} is a model: it may start only a new, no wider conversation.")
    definition = definitions.find(call.tx, host, conversation.agent)
    providers.endpoints(Actor.of(call).given_settings(), conversation.model or definition.model)
    presence.begin_session(call.tx, peer, host.process, "agent", model=True)
    if params.resume and _is_goal(params.resume):
        stopping.hand_over(call.tx, Actor.of(call), naming.find(call.tx, Actor.of(call), params.resume), peer.id)
    work.end_with_client(call.tx, host, call.client.process)
    return _view(call, call.db.update(stored.conversations, conversation, host_id=host.id))


@method("conversations.close", "repeatable")
def close(call: Call, params: Close) -> None:
    """End its host, and wait until that has ended its processes. It can be resumed."""
    conversation, host = own(call, params.id)
    if host:
        hosts.stop_host(call.tx, host)
    if conversation.host_id and call.db.get(runs.hosts, conversation.host_id).ended_at is None:
        call.wait_for(hosts.ending(conversation.host_id))


@method("conversations.list", "reads", in_client=True)
def conversations(call: Call, params: ListConversations) -> list[Conversation]:
    """This project's, latest first."""
    found = call.db.all(stored.LISTED, project_id=call.caller.project_id, limit=params.limit)
    return [_view(call, each) for each in found]


@method("conversations.messages", "reads")
def messages(call: Call, params: NameConversation) -> list[Message]:
    """What the model would be given if it were resumed."""
    return history.read(call.db, _find(call, params.id))
