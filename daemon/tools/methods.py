"""Tools for models."""

import functools
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, model_validator

from ...peers.protocol import RoostError
from ...storage import runs
from ..call import Call
from ..explain import quoted, suggestion
from ..products import identity
from ..products.models import FromAgent
from ..sessions.rights import enclosing_runs
from ..table import Result, Wait, method
from .actions import Outcome, Use
from .offered import MAX_WAIT_MS, TOOLS


class ToolSchema(Result):
    name: str
    description: str
    input_schema: Annotated[dict[str, Any], Field(serialization_alias="inputSchema")]


class CallTool(FromAgent):
    name: str
    arguments: dict[str, Any] = {}
    done: Annotated[Any, Field(description="What the errand gave.")] = None
    wait: Annotated[Wait, Field(description="The argument `wait_ms` sets it.")] = 0
    _kept: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _wait_as_asked(self) -> Self:
        if (asked := self.arguments.get("wait_ms")) is not None:
            if type(asked) not in (int, float) or asked < 0:
                raise ValueError("wait_ms is a number of milliseconds")
            self.wait = min(asked, MAX_WAIT_MS) / 1000
        return self


@functools.cache
def _schemas() -> list[ToolSchema]:
    return [
        ToolSchema(name=name, description=tool.description, input_schema=tool.schema()) for name, tool in TOOLS.items()
    ]


@method("tools.list", "repeatable")
def list_tools(call: Call, params: FromAgent) -> list[ToolSchema]:
    """The tools. A client that has no hooks becomes a peer here."""
    if params.agent.product == "mcp":
        identity.enter(call, params.agent)
    else:
        identity.note_contact(call, params.agent.product, "tools")
    return _schemas()


@method("tools.call", "repeatable")
def call_tool(call: Call, params: CallTool) -> Outcome:
    """Use a tool as the agent's peer. What it changes is changed once for each request key."""
    if params.name not in TOOLS:
        raise RoostError("UNKNOWN_METHOD", f"There is no tool {quoted(params.name)}.{suggestion(params.name, TOOLS)}")
    if any(call.db.get(runs.hosts, run.host_id).kind == "plan" for run in enclosing_runs(call)):
        raise RoostError("NOT_ALLOWED", "Planning only reads the workspace, and has none of Roost's tools.")
    identity.enter(call, params.agent)
    outcome = TOOLS[params.name].use(Use(call, params.arguments, params.readers, params.done, params._kept))
    outcome.session = outcome.errand and call.caller.session
    return outcome
