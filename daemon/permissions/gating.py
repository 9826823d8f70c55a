"""What an agent asks to do meets the guard and the gates, whether or not its product has Roost's hooks."""

from dataclasses import replace

from ...storage import resources, sessions
from ...storage.database import Row
from ..awareness import shell_writes
from ..awareness.checking import Check, CheckFiles, check_files
from ..awareness.methods import NamePaths, wrote
from ..config.resolver import kept_settings
from ..core.call import Call
from ..core.transaction import Transaction
from ..notices.action import Action
from ..resources import gate, tool_grants
from ..sessions.actor import Actor
from ..sessions.ancestry import acting_id
from ..text.shell_lines import mentions, reader
from . import authority


def _act_as_run(call: Call, host: Row, run: Row, directory: str) -> None:
    there = {"workspace": authority.workspace_of(call.tx, run), "directory": directory}
    call.act_as(replace(call.caller, **there, overrides=host.overrides))


def check(call: Call, host: Row, run: Row, action: Action) -> Check:
    """Whose work it would run into."""
    _act_as_run(call, host, run, action.directory)
    paths, command = action.paths * (action.kind == "edit"), action.subject if action.kind == "command" else None
    return check_files(call, CheckFiles.model_construct(paths=paths, command=command, again=False))


def begin(call: Call, host: Row, run: Row, action: Action, tool: str) -> None:
    _act_as_run(call, host, run, action.directory)
    shell_writes.begin(call, Actor.of(call).peer(), tool, action.subject)


def end(call: Call, host: Row, run: Row, directory: str, tool: str, edited: list[str]) -> list[str]:
    """Record what an edit, or a command that was begun, wrote."""
    _act_as_run(call, host, run, directory)
    if written := edited or shell_writes.end(call, Actor.of(call).peer(), tool):
        wrote(call, NamePaths(paths=written))
    return written


def take(call: Call, host: Row, run: Row, action: Action, tool: str, grants: str) -> str | None:
    """The request to wait for, if it needs one."""
    defined = kept_settings(call.tx, host).resources
    if action.kind != "command" or not gate.may_need(mentions.programs(action.subject), defined):
        return None
    if not (names := gate.needed(call.tx.off_loop(reader.read, action.subject, action.directory), defined)):
        return None
    _act_as_run(call, host, run, action.directory)
    return tool_grants.ask(call, Actor.of(call).peer(), names, action.subject, tool_grants.HOST, tool, grants).id


def free(tx: Transaction, run: Row, tool: str | None = None, *, goes_on: bool = False) -> None:
    """One call's grant, or all the run's."""
    peer_id = acting_id(tx.db, run)
    for request in tx.db.all(resources.LIVE):
        actor, _, name = (request.tool or "").partition("/")
        if (request.peer_id, actor) == (peer_id, tool_grants.HOST) and tool in (None, name) and not request.is_command:
            tool_grants.tool_ended(tx, tx.db.get(sessions.peers, request.peer_id), actor, name, goes_on=goes_on)
