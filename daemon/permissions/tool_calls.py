"""The one sequence that a tool call goes through, whoever makes it.

1. `guard` finds out whose work the call would run into. The caller then decides whether the call may go ahead.
2. `start` begins to watch what a command writes, and asks for the shared resources that the command must hold.
3. `finish` records what the call wrote, and ends its grant.

An agent product comes here through its hooks (`products`). An agent that Roost runs comes through its host
(`deciding`), whether or not its product has Roost's hooks.
"""

from typing import NamedTuple

from ...storage.runs import RunRecord
from ..awareness import checking, shell_writes, writes
from ..core.transaction import Transaction
from ..resources import tool_grants
from ..resources.models import Request
from ..sessions.actor import Actor
from ..sessions.ancestry import acting_id

HOST = tool_grants.HOST


class ToolCall(NamedTuple):
    """Identifies one call among those of a peer."""

    id: str
    """The agent's own id for the call."""
    origin: str | None
    """`HOST` if a host reports the call. Otherwise the sub-agent that makes it, or None for the main agent."""


class Guarded(NamedTuple):
    """The result of checking a tool call against other peers' work."""

    endangers_work: bool
    """The call could destroy a peer's work, so only the person may let it through."""
    warning: str
    """Whose work the call runs into, in words. Empty if nobody's."""
    resources: list[str]
    """The resources that the command must hold."""


def guard(tx: Transaction, actor: Actor, paths: list[str], command: str | None, *, request_key: str | None) -> Guarded:
    """Check the paths that a call would edit, or the shell line that it would run, against other peers' work.

    A peer gets each warning once, and again in a retry that has the same `request_key`.
    """
    check = checking.check(tx, actor, paths, command, request_key=request_key)
    return Guarded(check.verdict == "ask", " ".join(finding.text for finding in check.findings), check.resources)


def start(
    tx: Transaction,
    actor: Actor,
    tool_call: ToolCall,
    command: str | None,
    needed: list[str],
    grants: str,
    *,
    will_finish: bool = True,
) -> Request | None:
    """Note that a call goes ahead. If its command needs resources, ask for them, and return the request to wait for.

    `grants` is the agent's value of `ROOST_GRANTS`. `will_finish` is false if nobody will report the call's end, and
    then what it writes is not watched.
    """
    if command is None:
        return None
    if will_finish:
        shell_writes.begin(tx, actor, tool_call.id, command)
    if not needed:
        return None
    return tool_grants.ask(tx, actor, needed, command, tool_call.origin, tool_call.id, grants)


def finish(
    tx: Transaction,
    actor: Actor,
    tool_call: ToolCall,
    *,
    was_command: bool,
    edited: list[str],
    goes_on: bool,
    request_key: str | None,
) -> list[str]:
    """Record what a call wrote, end its grant, and return the written paths.

    An edit names its paths in `edited`, while a command's are found on disk. `goes_on` says that the command was sent
    to the background.
    """
    written = shell_writes.end(tx, actor, tool_call.id) if was_command else edited
    if written:
        writes.record(tx, actor, written, request_key=request_key)
    if tool_call.origin == HOST:
        tool_grants.end_host_requests(tx, actor.peer().id, tool_call.id, goes_on=goes_on)
    else:
        tool_grants.tool_ended(tx, actor.peer(), tool_call.origin, tool_call.id, goes_on=goes_on)
    return written


def end_grants_of_run(tx: Transaction, run: RunRecord) -> None:
    """End the grants of all of a run's calls, because its turn or the run itself is over."""
    tool_grants.end_host_requests(tx, acting_id(tx.db, run), None, goes_on=False)
