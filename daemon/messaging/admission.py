"""Whether a message may go from one peer to another, and what would allow it if not."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from ...peers.protocol import RoostError
from ...storage.messaging import unread_count
from ...storage.sessions import ROOST, PeerRecord
from ..config.resolver import RESOLVER, FixedStandpoint, Resolved, Standpoint, kept_settings
from ..config.schema import Communication, Scope
from ..core.transaction import Transaction
from ..sessions import directory, scope
from ..sessions.actor import Actor
from ..sessions.models import address

_SECTION = ("sessions", "communication")
_PLACES = {"machine": "another project", "repository": "another workspace", "workspace": "this workspace"}


class _Obstacle(NamedTuple):
    """Why one side does not allow a message, with the setting and the value that would allow it."""

    cause: str
    setting: str
    value: str


def choose_recipient(tx: Transaction, actor: Actor, written: str) -> PeerRecord:
    """The peer that an address means.

    A bare name means this project's peer, or else the only peer of that name that is in scope.
    """
    candidates = directory.matching(tx, actor.caller, written)
    if len(candidates) > 1:
        candidates = [peer for peer in candidates if not _scope_refusal(tx, actor, peer, peer)] or candidates
    if len(candidates) > 1:
        choices = ", ".join(f"{peer.name}@{peer.project} (in {peer.workspace})" for peer in candidates)
        raise RoostError("AMBIGUOUS_PEER", f"This project has no {written}, and several others do: {choices}.")
    return candidates[0]


def admit(tx: Transaction, actor: Actor, recipient: PeerRecord, text: str) -> None:
    """Raise unless the settings of both sides allow this message, and the recipient's mailbox has room."""
    if recipient.name == ROOST:
        raise RoostError("UNKNOWN_PEER", "That message came from Roost itself, which takes no replies.")
    ours = actor.bound_settings().sessions.communication
    theirs = kept_settings(tx, recipient).sessions.communication
    needed = scope.needed(actor.caller, recipient)
    for settings in (ours, theirs):
        if any(_obstacles(settings, needed)) and (refusal := _scope_refusal(tx, actor, recipient, recipient)):
            raise refusal
        _check_size(text, settings)
    unread = unread_count(tx.db, recipient.id)
    if unread >= theirs.limits.max_unread:
        raise RoostError(
            "QUEUE_FULL",
            f"{recipient.name}'s mailbox is full, with {unread:,} unread "
            "(sessions.communication.limits.max_unread). Send again once it has read some.",
        )


def admit_broadcast(tx: Transaction, actor: Actor, sender: PeerRecord, text: str) -> None:
    """Raise if the sender's own settings would not allow this message even within the caller's workspace."""
    _check_size(text, actor.bound_settings().sessions.communication)
    here = FixedStandpoint(sender.project_id, actor.workspace, sender.overrides)
    if refusal := _scope_refusal(tx, actor, sender, here):
        raise refusal


def _check_size(text: str, settings: Communication) -> None:
    """Raise `TOO_LARGE` if the text, in UTF-8, is longer than these settings allow a message to be."""
    limit = settings.limits.max_message_bytes
    # A character is at most four bytes, so most texts need not be encoded.
    if len(text) * 4 > limit and (size := len(text.encode())) > limit:
        raise RoostError(
            "TOO_LARGE",
            f"The message is {size:,} bytes and the limit is {limit:,} "
            "(sessions.communication.limits.max_message_bytes). Put the text in a file and send its path.",
        )


def _obstacles(settings: Communication, needed: Scope) -> Iterator[_Obstacle]:
    """Yield each of one side's settings that forbids a message which needs the scope `needed`."""
    if not settings.enabled:
        yield _Obstacle("messaging is turned off", "enabled", "true")
    if not scope.reaches(settings.scope, needed):
        yield _Obstacle(f"scope is {settings.scope}", "scope", needed)


def _scope_refusal(tx: Transaction, actor: Actor, recipient: PeerRecord, destination: Standpoint) -> RoostError | None:
    """Return the `SCOPE_DENIED` error for a message from the actor to a recipient, or None if both sides allow it.

    `destination` gives the recipient's project, workspace and overrides. The error names each setting in the way, and
    how to change it.
    """
    needed = scope.needed(actor.caller, destination)
    name = address(recipient.name, recipient.project, actor.project)
    sides = (
        ("your", actor.workspace, actor.bound_resolution()),
        (f"{name}'s", destination.workspace, RESOLVER.of(tx.engine).resolve_kept(destination)),
    )
    causes, remedies = [], []
    for whose, workspace, resolved in sides:
        for obstacle in _obstacles(resolved.settings.sessions.communication, needed):
            causes.append(f"{whose} {obstacle.cause}")
            remedies.append(_remedy(resolved, workspace, whose, obstacle))
    if not causes:
        return None
    return RoostError(
        "SCOPE_DENIED",
        f"{name} is in {_PLACES[needed]}, {destination.workspace}, and {' and '.join(causes)}. "
        f"To allow it, {' and '.join(dict.fromkeys(remedies))}.",
    )


def _remedy(resolved: Resolved, workspace: str, whose: str, obstacle: _Obstacle) -> str:
    """Say how to remove an obstacle. The change must be made in the layer that the setting now comes from."""
    path = (*_SECTION, obstacle.setting)
    key, origin = ".".join(path), resolved.origins.get(path)
    if resolved.project and origin in resolved.project.paths:
        return f"run `roost --path {shlex.quote(workspace)} config set --project {key} {obstacle.value}`"
    if origin is None or origin in resolved.user.paths:
        is_named_by_variable = len(resolved.user.paths) == 1
        variable = f"ROOST_CONFIG={shlex.quote(resolved.user.paths[0])} " if is_named_by_variable else ""
        return f"run `{variable}roost config set {key} {obstacle.value}`"
    return f"start {whose} side with `roost --set {key}={obstacle.value}` (its value now comes from {origin})"
