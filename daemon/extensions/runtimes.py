"""Trusting a package's code, and handing it to the sessions that run it."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ..core.call import Call
from ..core.table import Params, Result, method
from ..sessions.actor import Actor
from . import declarations, methods, registry, trust
from .declarations import Declared
from .methods import Extension, NameExtension
from .packages import Package
from .registry import REGISTRY, Installed, Scope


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
    extensions = REGISTRY.of(call.tx.engine)
    return [
        _code(each, each.package, with_sources=each.package.digest not in params.loaded)
        for each in (extensions.active(call.caller) if extensions.runtimes and not Actor.of(call).model() else ())
        if each.package and each.package.items["runtime"]
    ]


@method("extensions.code", "reads")
def code(call: Call, params: NameContent) -> RuntimeCode:
    """The code of a package that the person is about to trust. Refused for a model."""
    return _code(*_as_seen(call, params))


@method("extensions.declare", "changes")
def declare(call: Call, params: DeclareRuntime) -> Extension:
    """Trust a package with this content, and keep what its runtime declared. Refused for a model."""
    (each, package), declared = _as_seen(call, params), params.declared
    if each.scope == "project":
        trust.give(call.tx, Actor.of(call), package.digest)
    if each.needs_own_trust:
        _, names, problem = declarations.parse(declared.model_dump_json())
        problem = problem or registry.name_clash(names, each.id, REGISTRY.of(call.tx.engine).every(call.caller))
        methods.keep_trust(call, each, package.digest, Declared(problem=problem) if problem else declared)
    return methods.shown(methods.find(call, each.id, each.scope))


@method("extensions.failed", "repeatable")
def failed(call: Call, params: RuntimeFailure) -> None:
    """Say that a trusted runtime did not load in a session. Its package is broken until it is trusted again."""
    each, package = _as_seen(call, params)
    if each.status == "active":
        methods.keep_trust(call, each, package.digest, Declared(problem=params.problem))
