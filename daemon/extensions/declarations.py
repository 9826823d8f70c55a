"""Declarations: the settings and commands that an extension's Python code (its "runtime") adds.

They are recorded as data when the person trusts the code, so the daemon never has to run it.
"""

import functools
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from ...peers.protocol.hooks import PRE_TOOL, REFUSAL
from ...storage.runs import OWN_RUNNER
from ..config import layers, providers
from ..config.keys import BadSetting
from ..config.layers import Layer
from ..core.table import Params
from ..runs import runners

_BUILT_IN_NAMES = {"hooks": (), "runners": (*runners.BUILT_IN, OWN_RUNNER), "providers": tuple(providers.PRESETS)}
_REFUSING_COMMAND = f"echo 'The extension that checks this call is out of force. Tell your user.'; exit {REFUSAL}"


class Declared(Params):
    settings: Annotated[
        dict[str, Any],
        Field(description="The hooks, runners, providers and permission rules that the extension's code adds."),
    ] = {}
    commands: Annotated[list[str], Field(description="The names of the extension's slash commands.")] = []
    problem: Annotated[str | None, Field(description="Why the extension's code could not be loaded.")] = None


class Declaration(NamedTuple):
    """A runtime's declaration, once it has been checked."""

    layer: Layer
    """The settings that the runtime adds."""
    names: dict[str, list[str]]
    """The names of its commands, hooks, runners and providers, by kind."""
    problem: str | None
    """Why the runtime cannot be used."""


def only_denials(layer: Layer) -> Layer:
    """Return the settings that stay in force when a package stops working, because losing them would allow more.

    These are its deny rules and its pre-tool hooks. A hook's command may run the package's changed files, so it is
    replaced by one that refuses every call.
    """
    kept = {path: value for path, value in layer.items() if path == ("permissions", "deny")}
    for path, events in layer.items():
        match path:
            case ("hooks", name, "on") if PRE_TOOL in events:
                kept |= {key: value for key, value in layer.items() if key[:3] == ("hooks", name, "filter")}
                kept |= {("hooks", name, "on"): [PRE_TOOL], ("hooks", name, "command"): _REFUSING_COMMAND}
    return kept


@functools.lru_cache(500)
def parse(stored: str) -> Declaration:
    """Parse and check a stored `Declared`. An extension may add only hooks, runners, providers and permission rules."""
    declared = Declared.model_validate_json(stored)
    names = {"commands": declared.commands}
    try:
        layer = layers.from_document(declared.settings)
        for path in layer:
            if path[0] in _BUILT_IN_NAMES:
                if path[1] in _BUILT_IN_NAMES[path[0]]:
                    raise BadSetting(f"{path[0]}.{path[1]} is built in, and cannot be replaced.")
                names[path[0]] = sorted({*names.get(path[0], ()), path[1]})
            elif path not in layers.RULES:
                raise BadSetting(f"an extension cannot set {'.'.join(path)}.")
    except BadSetting as error:
        return Declaration({}, {}, f"Its runtime is refused: {error}")
    return Declaration(layer, names, declared.problem)
