"""Definitions, skills and providers. These say what Roost's own agent would have here."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ..config import providers
from ..config.contributions import CONTRIBUTED_FILES
from ..config.schema import ShellEnvironment
from ..core.call import Call
from ..core.table import Params, Result, method
from ..sessions.actor import Actor
from ..text.documents import UnreadableDocument
from . import definitions, skills, sources, tool_names, toolset


class Definitions(Result):
    definitions: list[definitions.Definition]
    skills: list[skills.Skill]
    problems: Annotated[list[str], Field(description="Each file or tool's name that is not in force, with the cause.")]


class Dependencies(Result):
    endpoints: list[providers.Endpoint]
    provider_problem: Annotated[str | None, Field(description="Why the settings give no endpoints.")]
    secret_names: list[str]
    servers: list[toolset.McpServerSetup]
    env: ShellEnvironment


@method("agents.definitions", "reads")
def list_definitions(call: Call, _: Params) -> Definitions:
    """The agent definitions and skills in force here."""
    tx, caller = call.tx, call.caller
    loaded = (
        *sources.load(tx, caller, "agents", definitions.parse),
        *sources.load(tx, caller, "skills", skills.parse),
    )
    in_force = definitions.usable(tx, caller)
    problems = [sources.problem(path, each) for path, each in loaded if isinstance(each, UnreadableDocument)]
    extensions_tools = list(CONTRIBUTED_FILES.of(tx.engine)(tx.engine, caller, "tools"))
    for definition in in_force:
        faults = tool_names.unmatched(definition.tools, extensions_tools)
        problems += [f"{definition.source}: {fault}" for fault in faults]
    return Definitions(
        definitions=in_force,
        skills=skills.in_force(tx, caller),
        problems=problems,
    )


@method("agents.dependencies", "reads")
def dependencies(call: Call, _: Params) -> Dependencies:
    """The providers and MCP servers that are configured here, for `roost doctor` to try."""
    settings, endpoints, problem = Actor.of(call).settings(), [], None
    try:
        endpoints = providers.endpoints(settings) if providers.is_configured(settings) else []
    except RoostError as error:
        problem = error.message
    return Dependencies(
        endpoints=endpoints,
        provider_problem=problem,
        secret_names=providers.secret_names(settings),
        servers=[toolset.server_setup(name, server) for name, server in settings.mcp.items()],
        env=settings.shell.env,
    )
