"""Which tools a run of Roost's own agent has, and on what terms."""

from typing import Annotated

from pydantic import Field

from ...storage.database import Row
from ..config.resolver import kept_settings
from ..config.schema import Caps, McpServer, ShellEnvironment
from ..config.secret_variables import secret_variables
from ..core.table import Result
from ..core.transaction import Transaction
from ..permissions import authority
from ..sessions.ancestry import Ancestry
from ..text.rules.rule import OWN_SERVER
from ..tools.models import ToolSchema
from ..tools.offered import SCHEMAS, TOOLS

_CHANGING = ("write_file", "edit_file", "run_command")


class ServerTerms(Result):
    name: str
    command: list[str]
    env: dict[str, str]
    url: str | None
    token_env: str | None
    problem: Annotated[str | None, Field(description="Why it cannot be used.")]


class ToolTerms(Result):
    tools: Annotated[list[str] | None, Field(description="Globs of the names to offer. Null offers all.")]
    withheld: Annotated[list[str], Field(description="Those that the mode leaves no use for.")]
    own: list[ToolSchema]
    servers: list[ServerTerms]
    env: ShellEnvironment
    secret_names: Annotated[list[str], Field(description="Globs of the variables to redact in what tools give.")]
    limits: Caps


def terms(tx: Transaction, host: Row, run: Row, tools: list[str] | None) -> ToolTerms:
    """Each cap is the lowest of the host's and those of the work around it."""
    each = [kept_settings(tx, one) for one in Ancestry.of_host(tx.db, host).hosts]
    mode = authority.mode_of(authority.rules_for(tx, host, run))
    withheld = [*_CHANGING, *(name for name, tool in TOOLS.items() if tool.only_changes)] if mode == "plan" else []
    may_have_servers = mode != "plan" and (tools is None or any(glob.startswith(("mcp", "*")) for glob in tools))
    return ToolTerms(
        tools=tools,
        withheld=[*_CHANGING, *TOOLS, "delegate"] if host.kind == "plan" else withheld,
        own=SCHEMAS.of(tx.engine),
        servers=[server_terms(name, server) for name, server in each[0].mcp.items() if may_have_servers],
        env=each[0].shell.env,
        secret_names=secret_variables(each[0]),
        limits=Caps(**{name: min(getattr(one.agent.limits, name) for one in each) for name in Caps.model_fields}),
    )


def server_terms(name: str, server: McpServer) -> ServerTerms:
    problem = None
    if name == OWN_SERVER:
        problem = "that name is kept for Roost's own tools"
    elif bool(server.command) == bool(server.url):
        problem = f"set one of mcp.{name}.command and mcp.{name}.url"
    return ServerTerms(name=name, problem=problem, **server.model_dump())
