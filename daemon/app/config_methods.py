"""Configuration and trust."""

from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import extensions
from ...storage.trust import REVOKE, trusted
from ..agent import sources
from ..config import files, keys, layers
from ..config.hiding import without_secrets
from ..config.keys import BadSetting
from ..config.resolver import RESOLVER, Resolved
from ..config.secret_variables import secret_variables
from ..core.call import Call
from ..core.table import Params, Result, method
from ..extensions.registry import REGISTRY
from ..goals import templates
from ..notices import board
from ..sessions.actor import Actor


class Setting(Result):
    key: str
    value: Any
    source: Annotated[str, Field(description="`default`, a file, a variable, a profile or `--set`.")]


class GetSetting(Params):
    key: str


class ProjectFile(Result):
    path: str | None
    digest: str | None
    trusted: bool
    settings: dict[str, Any]
    templates: Annotated[dict[str, str], Field(description="By path, digests of all else that needs trust.")]


class Trust(Params):
    digest: Annotated[str, Field(pattern="^[0-9a-f]{64}$", description="The SHA-256 of the file's bytes.")]


def report_problems(call: Call) -> list[str]:
    """Keep one notice for each file that has a problem, and none for a file that has not."""
    resolved = RESOLVER.of(call.tx.engine).resolve(call.caller)
    for source, project_id in ((resolved.user, None), (resolved.project, call.caller.project_id)):
        if source:
            about = f"config:{source.paths[0]}"
            if problem := resolved.problems.get(source.paths[0]):
                board.post(call.tx, project_id, "config", about, problem)
            else:
                board.withdraw(call.tx, about)
    lapses = REGISTRY.of(call.tx.engine).lapses(call.caller)
    for path, lapse in lapses.items():
        if lapse:
            project_id = REGISTRY.of(call.tx.engine).runtimes[path].project_id
            board.post(call.tx, project_id, "config", f"extension:{path}", lapse)
        else:
            board.withdraw(call.tx, f"extension:{path}")
    return [*resolved.problems.values(), *filter(None, lapses.values())]


def _in_force(resolved: Resolved, *, with_secrets: bool) -> list[Setting]:
    values = layers.flatten(resolved.settings)
    if not with_secrets:
        names = secret_variables(resolved.settings)
        values = {path: without_secrets(path, value, names) for path, value in values.items()}
    return [
        Setting(key=".".join(path), value=value, source=resolved.origins.get(path, "default"))
        for path, value in values.items()
    ]


@method("config.list", "reads", in_client=True)
def settings(call: Call, _: Params) -> list[Setting]:
    """Every setting in force for this connection, and where it comes from. Secrets are shown as `[redacted]`."""
    return _in_force(RESOLVER.of(call.tx.engine).resolve(call.caller), with_secrets=False)


@method("config.get", "reads", in_client=True)
def setting(call: Call, params: GetSetting) -> Setting:
    """One setting in force for this connection. A secret in it is hidden only from a model."""
    resolved = RESOLVER.of(call.tx.engine).resolve(call.caller)
    try:
        key = keys.find(tuple(params.key.split(".")))
    except BadSetting as error:
        raise RoostError("INVALID_CONFIG", f"Cannot get it: {error}") from None
    if key.path[0] == keys.PROFILES:
        raise RoostError("INVALID_CONFIG", f"Use `roost --profile {key.path[1]} config get KEY` to see a profile.")
    unset = Setting(key=key.name, value=key.field.default, source="default")
    every = _in_force(resolved, with_secrets=not Actor.of(call).model())
    return next((found for found in every if found.key == key.name), unset)


@method("config.meaning", "reads")
def meaning(call: Call, params: GetSetting) -> str | None:
    """What a setting is for."""
    return keys.find(tuple(setting(call, params).key.split("."))).field.description


@method("config.project", "reads")
def project_file(call: Call, _: Params) -> ProjectFile:
    """This workspace's own configuration file, and whether it is trusted as it now stands."""
    config = RESOLVER.of(call.tx.engine)
    source = config.resolve(call.caller).project
    if source and source.problem:
        raise RoostError("INVALID_CONFIG", source.problem)
    found = templates.digests(f"{files.project_folder(call.caller.workspace)}/goals") if source else {}
    found |= sources.digests(call.tx, call.caller) | REGISTRY.of(call.tx.engine).digests(call.caller)
    if not source or not source.good:
        return ProjectFile(path=None, digest=None, trusted=False, settings={}, templates=found)
    return ProjectFile(
        templates=found,
        path=source.good.path,
        digest=source.good.digest,
        trusted=config.is_trusted(call.caller.project_id, source.good.digest),
        settings={".".join(path): value for path, value in source.good.layer.items() if value is not None},
    )


@method("config.trusted", "reads")
def is_trusted(call: Call, params: Trust) -> bool:
    """Whether a configuration file with this content takes effect in this project."""
    return RESOLVER.of(call.tx.engine).is_trusted(call.caller.project_id, params.digest)


@method("config.trust", "repeatable")
def trust(call: Call, params: Trust) -> None:
    """Let a configuration file with this content take effect in this project. Refused for a model."""
    if not is_trusted(call, params):
        if model := Actor.of(call).model():
            raise RoostError("NOT_ALLOWED", f"Trust is for the person to give, and {model.name} is a model.")
        call.db.insert(trusted, project_id=call.caller.project_id, digest=params.digest)
        _trust_changed(call, "config_trusted")


@method("config.revoke", "changes")
def revoke(call: Call, _: Params) -> None:
    """Withdraw all trust in this project's own configuration."""
    if call.db.run(REVOKE, project_id=call.caller.project_id):
        call.db.run(extensions.REVOKE, project_id=call.caller.project_id)
        _trust_changed(call, "config_trust_revoked")


def expect_other_trust(call: Call) -> None:
    for forget in (RESOLVER.of(call.tx.engine).trust_changed, REGISTRY.of(call.tx.engine).changed):
        forget()
        call.tx.on_rollback(forget)


def _trust_changed(call: Call, event: str) -> None:
    expect_other_trust(call)
    call.tx.emit(event, call.caller.project)
    report_problems(call)
