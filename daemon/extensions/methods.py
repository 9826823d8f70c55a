"""Listing, installing and switching packages."""

import os
from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import extensions as stored
from ..agent.sources import is_inside
from ..config import layers
from ..core.call import Call
from ..core.table import Params, Result, method
from ..notices import board
from ..sessions.actor import Actor
from ..text.explain import quoted, suggestion
from . import contents, declarations, packages, placing, registry, trust
from .contents import Broken
from .declarations import Declared
from .packages import Package
from .registry import REGISTRY, Installed, Scope, Status


class Extension(Result):
    id: str
    name: str | None
    version: str | None
    description: str | None
    scope: Scope
    status: Status
    problem: str | None
    path: str
    link: Annotated[str | None, Field(description="The folder that it is linked to.")]
    digest: str | None
    contributes: Annotated[dict[str, list[str]], Field(description="Names, by kind.")]


class Validity(Result):
    valid: bool
    problem: str | None = None
    id: str | None = None
    version: str | None = None
    contributes: dict[str, list[str]] = {}


class PackageFolder(Params):
    path: Annotated[str, Field(pattern=r"^/[^\x00]*$", description="Absolute.")]


class InstallExtension(PackageFolder):
    scope: Scope = "user"
    link: bool = False
    replace: bool = False
    runtime: Annotated[bool, Field(description="Accept one with a runtime, for `extensions.declare`.")] = False


class NameExtension(Params):
    id: str
    scope: Annotated[Scope | None, Field(description="Without it, the project's if there is one.")] = None


def require_person(call: Call) -> None:
    if model := Actor.of(call).model():
        raise RoostError("NOT_ALLOWED", f"Extensions are for the person to change, and {model.name} is a model.")


def shown(each: Installed) -> Extension:
    manifest = each.package.manifest if each.package else None
    return Extension(
        **{name: getattr(manifest, name, None) for name in ("name", "version", "description")},
        **{name: getattr(each, name) for name in ("id", "scope", "status", "problem", "path")},
        link=os.path.realpath(each.path) if os.path.islink(each.path) else None,
        digest=each.package.digest if each.package else None,
        contributes=each.names,
    )


def find(call: Call, id: str, scope: Scope | None) -> Installed:
    known = {each.id: each for each in REGISTRY.of(call.tx.engine).every(call.caller) if scope in (None, each.scope)}
    if id not in known:
        hint = suggestion(id, known) or " `roost extensions list` lists them."
        raise RoostError("NOT_FOUND", f"There is no {scope + ' ' if scope else ''}extension {quoted(id)}.{hint}")
    return known[id]


def announce(call: Call, event: str, id: str, scope: Scope) -> None:
    trust.expect_change(call.tx)
    trust.report_problems(call.tx, call.caller)
    call.tx.emit(event, call.caller.project if scope == "project" else None, id=id, scope=scope)


def keep_trust(call: Call, each: Installed, digest: str, declared: Declared) -> None:
    if declared.problem and (before := REGISTRY.of(call.tx.engine).runtimes.get(each.path)):
        kept = layers.nest(declarations.only_denials(declarations.parse(before.declared)[0]))
        declared = Declared(problem=declared.problem, settings=kept)
    call.db.run(stored.FORGET, path=each.path)
    project_id = call.caller.project_id if each.scope == "project" else None
    text = declared.model_dump_json()
    call.db.insert(stored.runtimes, path=each.path, project_id=project_id, digest=digest, declared=text)
    announce(call, "extension_failed" if declared.problem else "extension_trusted", each.id, each.scope)


def _read(path: str) -> Package | str:
    try:
        return packages.parse(contents.read(path, contents.listing(path)))
    except Broken as error:
        return str(error)


def _refuse_clash(call: Call, id: str, names: dict[str, list[str]]) -> None:
    if problem := registry.name_clash(names, id, REGISTRY.of(call.tx.engine).every(call.caller)):
        raise RoostError("NAME_IN_USE", f"{problem} Disable or remove that first.")


def _refuse_escape(call: Call, scope: Scope, folder: str) -> None:
    """A repository could link its folder to any other, such as that of the user's own packages."""
    if scope == "project" and not is_inside(folder, call.caller.workspace):
        raise RoostError("NOT_ALLOWED", f"{folder} leads out of the workspace, so Roost changes nothing in it.")


def _enable(call: Call, id: str, scope: Scope) -> None:
    call.db.run(stored.ENABLE, owner=registry.owner(call.caller, scope), extension=id)


@method("extensions.validate", "reads")
def validate(call: Call, params: PackageFolder) -> Validity:
    """Check a package's folder. None of its code is run."""
    if isinstance(package := call.tx.off_loop(_read, params.path), str):
        return Validity(valid=False, problem=package)
    manifest = package.manifest
    return Validity(valid=True, id=manifest.id, version=manifest.version, contributes=registry.names_in(package))


@method("extensions.list", "reads", in_client=True)
def extensions(call: Call, _: Params) -> list[Extension]:
    """The user's packages and this workspace's, in force or not."""
    return [shown(each) for each in REGISTRY.of(call.tx.engine).every(call.caller)]


@method("extensions.show", "reads")
def show(call: Call, params: NameExtension) -> Extension:
    """One package."""
    return shown(find(call, params.id, params.scope))


def _place(params: InstallExtension, package: Package, path: str) -> None:
    source = os.path.realpath(params.path)
    if os.path.lexists(path) and not params.replace:
        raise RoostError("NAME_IN_USE", f"{package.manifest.id} is already in {path}. Add --replace.")
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    if is_inside(source, real) or (params.link and is_inside(os.path.dirname(real), source)):
        raise RoostError("INVALID_PARAMS", f"{source} and {path} overlap. Install it from another folder.")
    placing.put(path, source if params.link else package.contents)


@method("extensions.install", "changes")
def install(call: Call, params: InstallExtension) -> Extension:
    """Copy or link a package. In a project, its content is then trusted. Refused for a model."""
    require_person(call)
    if isinstance(package := call.tx.off_loop(_read, params.path), str):
        raise RoostError("INVALID_PARAMS", f"{package} Nothing was installed.")
    id, folder = package.manifest.id, REGISTRY.of(call.tx.engine).folders(call.caller).get(params.scope)
    if not folder:
        raise RoostError("INVALID_PARAMS", "Here .roost is Roost's home, and no project's. Leave out --scope.")
    if package.items["runtime"] and not params.runtime:
        raise RoostError(
            "NOT_ALLOWED", f"{id} has Python code, which runs with your rights. Read it, then add --trust."
        )
    _refuse_escape(call, params.scope, folder)
    _refuse_clash(call, id, registry.names_in(package))
    call.tx.off_loop(_place, params, package, f"{folder}/{id}", key=id)
    _enable(call, id, params.scope)
    if params.scope == "project":
        trust.give(call.tx, Actor.of(call), package.digest)
    announce(call, "extension_installed", id, params.scope)
    placed = Installed(id, params.scope, f"{folder}/{id}", package)
    if placed.needs_own_trust and not package.items["runtime"]:
        keep_trust(call, placed, package.digest, Declared())
    # The digest is of what was installed, whatever a link's source has become since.
    return shown(find(call, id, params.scope)).model_copy(update={"digest": package.digest})


@method("extensions.enable", "changes")
def enable(call: Call, params: NameExtension) -> Extension:
    """Undo `extensions.disable`. It trusts nothing. Refused for a model."""
    require_person(call)
    each = find(call, params.id, params.scope)
    _refuse_clash(call, each.id, each.names)
    _enable(call, each.id, each.scope)
    announce(call, "extension_enabled", each.id, each.scope)
    return shown(find(call, each.id, each.scope))


@method("extensions.disable", "changes")
def disable(call: Call, params: NameExtension) -> Extension:
    """Keep a package, but let it contribute nothing. Refused for a model."""
    require_person(call)
    each = find(call, params.id, params.scope)
    if each.status != "disabled":
        call.db.insert(stored.disabled, owner=registry.owner(call.caller, each.scope), extension=each.id)
        announce(call, "extension_disabled", each.id, each.scope)
    return shown(each.mark("disabled"))


@method("extensions.remove", "changes")
def remove(call: Call, params: NameExtension) -> Extension:
    """Delete a package's copy, or its link but not the source. Refused for a model."""
    require_person(call)
    # The handler runs again once the folder is gone, and must then still know what it was.
    gone = call.remembered("extension", lambda: shown(find(call, params.id, params.scope)))
    _refuse_escape(call, gone.scope, os.path.dirname(gone.path))
    call.tx.off_loop(placing.take_away, gone.path)
    _enable(call, gone.id, gone.scope)
    call.db.run(stored.FORGET, path=gone.path)
    board.withdraw(call.tx, f"extension:{gone.path}")
    announce(call, "extension_removed", gone.id, gone.scope)
    return gone
