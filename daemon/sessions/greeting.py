"""The greeting."""

from dataclasses import replace
from typing import Annotated

from pydantic import ConfigDict, Field

from ...peers.protocol import VERSION, RoostError, places
from ...storage import products
from ...storage import sessions as stored
from ...storage.database import Row
from ..config.contributions import REPORT_PROBLEMS
from ..config.keys import BadSetting
from ..config.overrides import Overrides
from ..core.call import Call, Caller
from ..core.table import Params, Result, method
from ..core.transaction import Transaction
from ..core.versions import is_older_than
from ..text.names import Name
from . import directory, task_peers
from .actor import Actor
from .run_markers import run_of

AbsolutePath = Annotated[str, Field(pattern=r"^/[^\x00]*$", max_length=4096)]


class Hello(Params):
    # A newer client must get as far as hearing that this daemon is older.
    model_config = ConfigDict(extra="ignore")

    version: Annotated[str, Field(description="The client's. An older daemon answers `DAEMON_OUTDATED`.")] = VERSION
    path: Annotated[AbsolutePath, Field(description="The client's directory.")]
    name: Annotated[Name | None, Field(description="The peer to act for, made if new.")] = None
    session: Annotated[str | None, Field(description="The token of the session that this belongs to.")] = None
    run: Annotated[str | None, Field(description="The value of `ROOST_RUN`.")] = None
    conversation: Annotated[str | None, Field(description="The value of `CODEX_THREAD_ID`.")] = None
    config: Annotated[AbsolutePath | None, Field(description="The value of `ROOST_CONFIG`.")] = None
    profile: str | None = None
    set: Annotated[list[str], Field(max_length=1000, description="`KEY=VALUE` settings.")] = []
    env: Annotated[dict[str, str], Field(max_length=1000, description="`ROOST_*` variables.")] = {}


class Welcome(Result):
    version: str
    project: str
    workspace: str
    warnings: Annotated[list[str], Field(description="For the person: problems of configuration, mostly.")]


@method("hello", "repeatable", needs_hello=False)
def hello(call: Call, params: Hello) -> Welcome:
    """Say where this connection is, whom it acts for and what it overrides."""
    if is_older_than(params.version):
        raise RoostError(
            "DAEMON_OUTDATED", f"The daemon is version {VERSION}, older than this client. Reinstall Roost."
        )
    try:
        overrides = Overrides(params.config, params.profile, params.env, params.set).store()
    except BadSetting as error:
        raise RoostError("INVALID_CONFIG", str(error)) from None
    call.tx.on_rollback(setattr, call.client, "caller", call.client.caller)
    warnings: list[str] = []
    run, host = run_of(call.db, params.run)
    if params.session:
        # A session stays where it began, even if that folder is gone by the time it reconnects.
        peer = directory.session_holder(call.db, params.session)
        caller = Caller(peer.project_id, peer.project, peer.workspace, params.path, overrides, params.session)
    else:
        caller = _sessionless(call, params, overrides, run, host, warnings)
    call.client.caller = replace(caller, run_id=run.id) if run else caller
    warnings += REPORT_PROBLEMS.of(call.tx.engine)(call)
    return Welcome(version=VERSION, project=caller.project, workspace=caller.workspace, warnings=warnings)


def caller_at(tx: Transaction, path: str, overrides: str) -> Caller:
    place = places.locate(path)
    if not all(map(places.is_text, place[:2])):
        raise RoostError("INVALID_PARAMS", f"The real path of {path} is not valid UTF-8. Rename the folder.")
    project = directory.project_at(tx, place)
    return Caller(project.id, project.name, place.workspace, path, overrides)


def _sessionless(call: Call, params: Hello, overrides: str, run: Row, host: Row, warnings: list[str]) -> Caller:
    caller = caller_at(call.tx, params.path, overrides)
    # An agent's session may have been numbered or renamed since it was given the name that its commands inherit.
    if params.name and params.name == params.env.get("ROOST_AS"):
        around = _enclosing_session(call, caller.project_id, params.conversation)
        if around and (around.shared or around.inherited_name == params.name):
            return replace(caller, peer_id=around.id)
    if params.name:
        if meant := directory.lookalike(call.db, caller.project_id, params.name):
            warnings.append(f"{params.name} is a new peer. Did you mean {meant}?")
        # A peer's settings say what it receives, so one that a model names gets those that the model was given.
        call.client.caller = replace(caller, run_id=run and run.id)
        peer = directory.act_for(call.tx, Actor.of(call).bound_caller(), params.name)
        return replace(caller, peer_id=peer.id, named=True)
    if host and host.project_id == caller.project_id:
        return replace(caller, peer_id=task_peers.peer_of(call, run) or host.peer_id)
    around = _enclosing_session(call, caller.project_id, params.conversation)
    return replace(caller, peer_id=around and around.id)


def _enclosing_session(call: Call, project_id: int, conversation: str | None) -> Row:
    """The peer whose session this process descends from, unless it could be any of several here."""
    for process in call.client.ancestors:
        held = [peer for peer in call.db.each(stored.BY_PROCESS, process=process) if peer.project_id == project_id]
        if held and held[0].shared:
            known = call.db.one(products.BY_KEY, product=held[0].kind, key=conversation)
            return next((peer for peer in held if known and peer.id == known.peer_id), None)
        if held:
            return held[0] if len(held) == 1 else None
    return None
