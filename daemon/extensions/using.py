"""What hosts, sessions and commands ask for in order to use a package."""

from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import extensions as stored
from .. import documents
from ..call import Call
from ..config import methods as config
from ..explain import quoted, suggestion
from ..runs.agents import calling_run
from ..sessions.rights import model_behind
from ..table import Params, Result, method
from ..tools.actions import ToolSchema
from . import declarations, methods, registry, tools
from .declarations import Declared
from .methods import Extension, NameExtension
from .packages import Package
from .registry import Installed, Scope


class UseExtensionTool(Params):
    name: str
    arguments: dict[str, Any]


class NameTeamFile(Params):
    name: str


class TeamFile(Result):
    file: str
    text: str


class RuntimeCode(Result):
    id: str
    scope: Scope
    path: str
    digest: str
    entries: list[str]
    sources: Annotated[dict[str, str], Field(description="Its Python files, as they were hashed.")]


class LoadedRuntimes(Params):
    loaded: Annotated[list[str], Field(description="The digests of those whose sources are not needed.")] = []


class NameContent(NameExtension):
    digest: str


class DeclareRuntime(NameContent):
    declared: Declared


class RuntimeFailure(NameContent):
    problem: str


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


def _code(each: Installed, package: Package, *, with_sources: bool = True) -> RuntimeCode:
    files = package.contents.files.items() if with_sources else ()
    return RuntimeCode(
        id=each.id,
        scope=each.scope,
        path=each.path,
        digest=package.digest,
        entries=list(package.items["runtime"]),
        sources={name: content.decode("utf-8-sig", "replace") for name, content in files if name.endswith(".py")},
    )


def _as_seen(call: Call, params: NameContent) -> tuple[Installed, Package]:
    methods.require_person(call)
    each = methods.find(call, params.id, params.scope)
    if not each.package or each.package.digest != params.digest:
        raise RoostError("INVALID_STATE", f"{each.id} changed just now. Read it, then trust it again.")
    return each, each.package


@method("extensions.runtimes", "reads")
def runtimes(call: Call, params: LoadedRuntimes) -> list[RuntimeCode]:
    """The code for a session to load. A model's session gets none."""
    extensions = call.tx.engine.extensions
    return [
        _code(each, each.package, with_sources=each.package.digest not in params.loaded)
        for each in (extensions.active(call.caller) if extensions.runtimes and not model_behind(call) else ())
        if each.package and each.package.items["runtime"]
    ]


@method("extensions.code", "reads")
def code(call: Call, params: NameContent) -> RuntimeCode:
    """The code of a package that the person is about to trust. Refused for a model."""
    return _code(*_as_seen(call, params))


def _keep(call: Call, each: Installed, digest: str, declared: Declared) -> None:
    call.db.run(stored.FORGET, path=each.path)
    project_id = call.caller.project_id if each.scope == "project" else None
    text = declared.model_dump_json()
    call.db.insert(stored.runtimes, path=each.path, project_id=project_id, digest=digest, declared=text)
    methods.announce(call, "extension_failed" if declared.problem else "extension_trusted", each.id, each.scope)


@method("extensions.declare", "changes")
def declare(call: Call, params: DeclareRuntime) -> Extension:
    """Trust a package with this content, and keep what its runtime declared. Refused for a model."""
    (each, package), declared = _as_seen(call, params), params.declared
    if each.scope == "project":
        config.trust(call, config.Trust(digest=package.digest))
    if package.items["runtime"]:
        _, names, problem = declarations.understand(declared.model_dump_json())
        problem = problem or registry.clash(names, each.id, call.tx.engine.extensions.every(call.caller))
        _keep(call, each, package.digest, Declared(problem=problem) if problem else declared)
    return methods.shown(methods.find(call, each.id, each.scope))


@method("extensions.failed", "repeatable")
def failed(call: Call, params: RuntimeFailure) -> None:
    """Say that a trusted runtime did not load in a session. Its package is broken until it is trusted again."""
    each, package = _as_seen(call, params)
    if each.status == "active":
        _keep(call, each, package.digest, Declared(problem=params.problem))
