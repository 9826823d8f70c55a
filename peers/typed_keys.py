"""A provider's key that was typed into some work. The daemon stores what it is sent, and does not know the keys."""

import os
from typing import TYPE_CHECKING

from .flow import Flow
from .protocol import Json, RoostError

if TYPE_CHECKING:
    from .link import Link

_GOAL_METHODS = ("add", "edit", "checkpoint", "blocked", "waiting", "complete")
_STORE_WORK = frozenset(("tasks.add", "conversations.send", *(f"goals.{name}" for name in _GOAL_METHODS)))
_ASKED = ("objective", "criteria", "request", "prompt", "text", "system", "append_system")
_REPORTED = ("summary", "next_step", "artifacts", "checkpoint", "stop_reason", "resume_when", "evidence", "checked")
_RUNNABLE = ("command", "run", "verify", "template")


def stores_work(method: str, params: Json) -> bool:
    return method in _STORE_WORK or (method == "tools.call" and params.get("name") == "goals")


def screen(link: "Link", method: str, params: Json, *, outwait_stop: bool = True) -> Flow[Json]:
    """In prose a key is redacted. What could be run is refused, since it must not run in another form."""
    from .agent.keys import Keys

    if method == "tools.call" and isinstance(arguments := params.get("arguments"), dict):
        return params | {"arguments": (yield from screen(link, "", arguments, outwait_stop=outwait_stop))}
    given = {name: params[name] for name in (*_ASKED, *_REPORTED, *_RUNNABLE) if params.get(name)}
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
