"""Whether a message may go from one peer to another, and what would allow it if not."""

import shlex
from collections.abc import Iterator

from ...peers.protocol import RoostError
from ...storage.database import Row
from ...storage.messaging import unread_count
from ...storage.sessions import ROOST
from ..config.resolver import RESOLVER, Resolved, Standpoint, kept_settings
from ..config.schema import Communication, Scope
from ..core.call import Call
from ..sessions import directory, scope
from ..sessions.actor import Actor
from ..sessions.models import address

_SECTION = ("sessions", "communication")


def _resolved(call: Call, side: Standpoint) -> Resolved:
    config = RESOLVER.of(call.tx.engine)
    side = Actor.of(call).bound_caller() if side is call.caller else side
    return config.resolve(side) if side is call.caller else config.resolve_kept(side)


def choose_recipient(call: Call, written: str) -> Row:
    """A bare name means this project's peer, or else the only one of that name that is in scope."""
    candidates = directory.matching(call, written)
    if len(candidates) > 1:
        candidates = [peer for peer in candidates if not out_of_scope(call, peer)] or candidates
    if len(candidates) > 1:
        choices = ", ".join(f"{peer.name}@{peer.project} (in {peer.workspace})" for peer in candidates)
        raise RoostError("AMBIGUOUS_PEER", f"This project has no {written}, and several others do: {choices}.")
    return candidates[0]


def _obstacles(terms: Communication, needed: Scope) -> Iterator[tuple[str, str, str]]:
    """Each cause for which one side does not allow a message, with the setting and the value that would."""
    if not terms.enabled:
        yield "messaging is turned off", "enabled", "true"
    if not scope.reaches(terms.scope, needed):
        yield f"scope is {terms.scope}", "scope", needed


def out_of_scope(call: Call, recipient: Row) -> RoostError | None:
    needed = scope.needed(call.caller, recipient)
    name = address(recipient.name, recipient.project, call.caller.project)
    causes, remedies = [], []
    for whose, side in (("your", call.caller), (f"{name}'s", recipient)):
        resolved = _resolved(call, side)
        for cause, setting, value in _obstacles(resolved.settings.sessions.communication, needed):
            causes.append(f"{whose} {cause}")
            remedies.append(_remedy(resolved, side, whose, setting, value))
    if not causes:
        return None
    where = {"machine": "another project", "repository": "another workspace", "workspace": "this workspace"}[needed]
    return RoostError(
        "SCOPE_DENIED",
        f"{name} is in {where}, {recipient.workspace}, and {' and '.join(causes)}. "
        f"To allow it, {' and '.join(dict.fromkeys(remedies))}.",
    )


def _remedy(resolved: Resolved, side: Standpoint, whose: str, setting: str, value: str) -> str:
    """The change that takes effect, given which layer the setting comes from."""
    key = ".".join((*_SECTION, setting))
    origin = resolved.origins.get((*_SECTION, setting))
    if resolved.project and origin in resolved.project.paths:
        return f"run `roost --path {shlex.quote(side.workspace)} config set --project {key} {value}`"
    if origin is None or origin in resolved.user.paths:
        named = resolved.user.paths[0] if len(resolved.user.paths) == 1 else None
        return f"run `{f'ROOST_CONFIG={shlex.quote(named)} ' if named else ''}roost config set {key} {value}`"
    return f"start {whose} side with `roost --set {key}={value}` (its value now comes from {origin})"


def check_size(text: str, terms: Communication) -> None:
    limit = terms.limits.max_message_bytes
    if len(text) * 4 > limit and (size := len(text.encode())) > limit:
        raise RoostError(
            "TOO_LARGE",
            f"The message is {size:,} bytes and the limit is {limit:,} "
            "(sessions.communication.limits.max_message_bytes). Put the text in a file and send its path.",
        )


def admit(call: Call, recipient: Row, text: str) -> None:
    if recipient.name == ROOST:
        raise RoostError("UNKNOWN_PEER", "That message came from Roost itself, which takes no replies.")
    ours = _resolved(call, call.caller).settings.sessions.communication
    theirs = kept_settings(call.tx, recipient).sessions.communication
    needed = scope.needed(call.caller, recipient)
    for terms in (ours, theirs):
        if any(_obstacles(terms, needed)) and (refusal := out_of_scope(call, recipient)):
            raise refusal
        check_size(text, terms)
    if (unread := unread_count(call.db, recipient.id)) >= theirs.limits.max_unread:
        raise RoostError(
            "QUEUE_FULL",
            f"{recipient.name}'s mailbox is full, with {unread:,} unread "
            "(sessions.communication.limits.max_unread). Send again once it has read some.",
        )
