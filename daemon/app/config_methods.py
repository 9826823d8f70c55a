"""Configuration and trust. These handlers draw on extensions, agents and goals too, so they are in `app`."""

from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol import RoostError
from ..agent import sources
from ..config import files, keys, layers
from ..config.hiding import without_secrets
from ..config.keys import BadSetting
from ..config.resolver import RESOLVER, Resolved
from ..config.secret_variables import secret_variables
from ..core.call import Call
from ..core.table import Params, Result, method
from ..extensions import trust as trusting
from ..extensions.registry import REGISTRY
from ..goals import templates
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


def _in_force(resolved: Resolved, *, with_secrets: bool) -> list[Setting]:
    """Every setting in force, with where it comes from."""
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
    trusting.give(call.tx, Actor.of(call), params.digest)


@method("config.revoke", "changes")
def revoke(call: Call, _: Params) -> None:
    """Withdraw all trust in this project's own configuration."""
    trusting.revoke(call.tx, Actor.of(call))
