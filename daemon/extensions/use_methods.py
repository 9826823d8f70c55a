"""What hosts and commands ask for in order to use a package's tools and teams."""

from typing import Any

from ...peers.protocol import RoostError
from ...storage import conversations
from ..agent.command_tools import COMMAND_TOOLS
from ..core.call import Call
from ..core.table import Params, Result, method
from ..core.transaction import Transaction
from ..runs.agents import calling_run
from ..sessions.actor import Actor
from ..text import documents
from ..text.explain import quoted, suggestion
from ..tools.models import ToolSchema
from . import tools
from .registry import REGISTRY


class UseExtensionTool(Params):
    name: str
    arguments: dict[str, Any]


class NameTeamFile(Params):
    name: str


class TeamFile(Result):
    file: str
    text: str


def _tools_of_run(tx: Transaction, actor: Actor) -> dict[str, tools.ToolFile]:
    """Return the calling run's tools that are shell lines: packages', and built-in ones that its definition names."""
    run, host = calling_run(tx, actor)
    loop = tx.db.get(conversations.loops, run.id)
    named = loop.tools if loop else None
    built_in = {name: COMMAND_TOOLS[name].file(name) for name in named or () if name in COMMAND_TOOLS}
    items = REGISTRY.of(tx.engine).contributed(host, "tools")
    contents = built_in | {name: item.content for name, item in items.items()}
    return {name: tools.parse(content) for name, content in contents.items()}


@method("extensions.tools", "reads")
def offered(call: Call, _: Params) -> list[ToolSchema]:
    """For a host: list the tools of Roost's own agent that are each a shell line, such as those from packages."""
    found = _tools_of_run(call.tx, Actor.of(call)).values()
    return [ToolSchema(name=each.name, description=each.description, input_schema=each.parameters) for each in found]


@method("extensions.line", "reads")
def line(call: Call, params: UseExtensionTool) -> str:
    """For a host: return the shell line for a call of a tool from `extensions.tools`. It still needs permission."""
    if not (tool := _tools_of_run(call.tx, Actor.of(call)).get(params.name)):
        raise RoostError("NOT_FOUND", f"No extension has a tool {quoted(params.name)} now.")
    return call.tx.off_loop(tools.shell_line, tool, params.arguments, key=params.name)


@method("extensions.team", "reads")
def team(call: Call, params: NameTeamFile) -> TeamFile:
    """Return a team file that a package contributes."""
    known = REGISTRY.of(call.tx.engine).contributed(call.caller, "teams")
    if not (item := known.get(params.name)):
        hint = suggestion(params.name, known)
        raise RoostError("INVALID_PARAMS", f"There is no file {params.name}, and no extension has such a team.{hint}")
    return TeamFile(file=item.path, text=documents.decode(item.content))
