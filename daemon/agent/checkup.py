"""What Roost's own agent depends on, for `roost doctor` to try in the user's environment."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ..config import providers
from ..config.schema import ShellEnvironment
from ..core.call import Call
from ..core.table import Params, Result, method
from ..sessions.actor import Actor
from . import toolset


class Dependencies(Result):
    endpoints: list[providers.Endpoint]
    provider_problem: Annotated[str | None, Field(description="Why the settings give no endpoints.")]
    secret_names: list[str]
    servers: list[toolset.ServerTerms]
    env: ShellEnvironment


@method("agents.dependencies", "reads")
def dependencies(call: Call, _: Params) -> Dependencies:
    """The providers and MCP servers that are configured here."""
    settings, endpoints, problem = Actor.of(call).settings(), [], None
    try:
        endpoints = providers.endpoints(settings) if providers.is_configured(settings) else []
    except RoostError as error:
        problem = error.message
    return Dependencies(
        endpoints=endpoints,
        provider_problem=problem,
        secret_names=providers.secret_names(settings),
        servers=[toolset.server_terms(name, server) for name, server in settings.mcp.items()],
        env=settings.shell.env,
    )
