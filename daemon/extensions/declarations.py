"""What a runtime declared when it was trusted. The daemon keeps that as data, and so needs none of its code."""

import functools
from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol.hooks import PRE_TOOL, REFUSAL
from ...storage.runs import OWN_RUNNER
from ..config import layers, providers
from ..config.keys import BadSetting
from ..config.layers import Layer
from ..core.table import Params
from ..runs import runners

_BUILT_IN = {"hooks": (), "runners": (*runners.BUILT_IN, OWN_RUNNER), "providers": tuple(providers.PRESETS)}
_REFUSES = f"echo 'The extension that checks this call is out of force. Tell your user.'; exit {REFUSAL}"


class Declared(Params):
    settings: Annotated[dict[str, Any], Field(description="Hooks, runners, providers and permission rules.")] = {}
    commands: Annotated[list[str], Field(description="The names of its slash commands.")] = []
    problem: Annotated[str | None, Field(description="Why it could not be loaded.")] = None


def only_denials(layer: Layer) -> Layer:
    """What stays in force when a package stops working, since losing it would allow more.

    A hook's command may run the package's changed files, so one that could refuse a call now refuses each.
    """
    kept = {path: value for path, value in layer.items() if path == ("permissions", "deny")}
    for hook in {path[:2] for path, on in layer.items() if path[::2] == ("hooks", "on") and PRE_TOOL in on}:
        kept |= {path: value for path, value in layer.items() if path[:3] == (*hook, "filter")}
        kept |= {(*hook, "on"): [PRE_TOOL], (*hook, "command"): _REFUSES}
    return kept


@functools.lru_cache(500)
def understand(stored: str) -> tuple[Layer, dict[str, list[str]], str | None]:
    """Its settings, the names that it takes by kind, and why it cannot be used."""
    declared = Declared.model_validate_json(stored)
    names = {"commands": declared.commands}
    try:
        layer = layers.from_document(declared.settings)
        for path in layer:
            if path[0] in _BUILT_IN:
                if path[1] in _BUILT_IN[path[0]]:
                    raise BadSetting(f"{path[0]}.{path[1]} is built in, and cannot be replaced.")
                names[path[0]] = sorted({*names.get(path[0], ()), path[1]})
            elif path not in layers.RULES:
                raise BadSetting(f"an extension cannot set {'.'.join(path)}.")
    except BadSetting as error:
        return {}, {}, f"Its runtime is refused: {error}"
    return layer, names, declared.problem
