"""What hosts and commands ask for in order to use a package's tools and teams."""

from typing import Any

from ...peers.protocol import RoostError
from .. import documents
from ..call import Call
from ..explain import quoted, suggestion
from ..runs.agents import calling_run
from ..table import Params, Result, method
from ..tools.actions import ToolSchema
from . import tools


class UseExtensionTool(Params):
    name: str
    arguments: dict[str, Any]


class NameTeamFile(Params):
    name: str


class TeamFile(Result):
    file: str
    text: str


@method("extensions.tools", "reads")
def offered(call: Call, _: Params) -> list[ToolSchema]:
    """For a host: the tools that packages give Roost's own agent."""
    items = call.tx.engine.extensions.contributed(calling_run(call)[1], "tools").values()
    found = (tools.understand(item.content) for item in items)
    return [ToolSchema(name=each.name, description=each.description, input_schema=each.parameters) for each in found]


@method("extensions.line", "reads")
def line(call: Call, params: UseExtensionTool) -> str:
    """For a host: the shell line for a call of such a tool. It still needs permission."""
    if not (item := call.tx.engine.extensions.contributed(calling_run(call)[1], "tools").get(params.name)):
        raise RoostError("NOT_FOUND", f"No extension has a tool {quoted(params.name)} now.")
    return call.off_loop(tools.line, tools.understand(item.content), params.arguments, key=params.name)


@method("extensions.team", "reads")
def team(call: Call, params: NameTeamFile) -> TeamFile:
    """A team file that a package contributes."""
    known = call.tx.engine.extensions.contributed(call.caller, "teams")
    if not (item := known.get(params.name)):
        hint = suggestion(params.name, known)
        raise RoostError("INVALID_PARAMS", f"There is no file {params.name}, and no extension has such a team.{hint}")
    return TeamFile(file=item.path, text=documents.decode(item.content))
