"""A provider's key that was typed into some work. The daemon stores what it is sent, and does not know the keys."""

import os
from typing import TYPE_CHECKING

from ..flow import Flow
from ..protocol import Json, RoostError
from .keys import Keys

if TYPE_CHECKING:
    from ..link import Link

_PROSE = ("objective", "criteria", "request", "prompt", "text", "system", "append_system")
_RUNNABLE = ("command", "run", "verify", "template")


def without_keys(link: "Link", method: str, params: Json, *, outwait_stop: bool = True) -> Flow[Json]:
    """In prose a key is redacted. What could be run is refused, since it must not run in another form."""
    if method == "tools.call" and isinstance(arguments := params.get("arguments"), dict):
        return params | {"arguments": (yield from without_keys(link, "", arguments, outwait_stop=outwait_stop))}
    given = {name: params[name] for name in (*_PROSE, *_RUNNABLE) if params.get(name)}
    if not given:
        return params
    keys = Keys(link.home.path, os.environ, only_to_hide=True)
    if not keys.may_be_in(given):
        return params
    keys.protect((yield from link.call("agents.secret_names", {}, outwait_stop=outwait_stop)))
    redacted = keys.redact_json(given)
    for name in given:
        if redacted[name] != given[name] and (name in _RUNNABLE or (method, name) == ("teams.run", "text")):
            raise RoostError(
                "INVALID_PARAMS",
                f"{params.get('file') or f'The {name}'} holds a provider's key, which Roost never stores. "
                "Name its variable instead, as in $OPENAI_API_KEY.",
            )
    return params | redacted
