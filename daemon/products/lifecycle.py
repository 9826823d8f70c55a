"""Hooks of an agent's session and its turns."""

import math

from ...storage import products as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Wait, method
from ..core.transaction import Transaction
from ..goals import queue
from ..messaging import for_models, mailbox, waking
from ..messaging.models import Ids
from ..resources import tool_grants
from ..sessions import presence
from ..sessions.actor import Actor
from . import contacts, identity, recap, terminals, turns
from .models import Event, FromAgent, HookAnswer, Prompt, Start, Stop
from .steps import charge, is_own_session, set_phase, unread_transcript, with_mail

_MAX_TOOLLESS_TURNS = 6
"""Claude Code drops a ninth automatic turn in a row without a tool call. From this one on, mail takes such a call."""

_wakers: dict[str, str] = {}
"""By session, the reader of the hook that was last to wait."""


class Acknowledge(FromAgent):
    ids: Ids


class AwaitWake(FromAgent):
    wait: Wait = 0


@method("hooks.start", "repeatable")
def start(call: Call, params: Start) -> HookAnswer:
    """A conversation begins, or was cleared, compacted or resumed."""
    peer = identity.enter(call, params.agent)
    contacts.note(call, params.agent.product, "hooks")
    if not is_own_session(call):
        return HookAnswer()
    unread_transcript(call, params)  # Only to mark where a new transcript begins.
    call.db.update(stored.progress, call.db.get(stored.progress, peer.id), recap_due=not params.can_tell)
    return HookAnswer(context=recap.of(call, peer) if params.can_tell else "")


@method("hooks.prompt", "repeatable")
def prompt(call: Call, params: Prompt) -> HookAnswer:
    """A turn begins."""
    peer = identity.enter(call, params.agent)
    tool_grants.turn_ended(call.tx, peer)
    if not is_own_session(call):
        return with_mail(call, params)
    if request := unread_transcript(call, params):
        return request
    peer = identity.follow_directory(call, peer)
    charge(call, peer, params)
    if not params.automatic:
        turns.user_spoke(call, peer)
    set_phase(call, "working")
    progress = call.db.get(stored.progress, peer.id)
    toolless = (progress.toolless or 0) + 1 if params.automatic else 0
    call.db.update(stored.progress, progress, recap_due=False, toolless=toolless)
    params.can_quote = params.can_quote and toolless < _MAX_TOOLLESS_TURNS
    return with_mail(call, params, recap.of(call, peer, can_quote=params.can_quote) if progress.recap_due else "")


@method("hooks.stop", "changes")
def stop(call: Call, params: Stop) -> HookAnswer:
    """A turn ends. Mail or an active goal may start another, but never after its user's interrupt."""
    peer = identity.enter(call, params.agent)
    tool_grants.turn_ended(call.tx, peer)
    if not is_own_session(call):
        return HookAnswer()
    if request := unread_transcript(call, params):
        return request
    turn_goal_id = turns.goal_of_turn(call, peer)
    charge(call, peer, params)
    # An interrupt in the reading is an earlier turn's, written late: one that is cut short reports no such end.
    if params.ending == "interrupted":
        turns.interrupt(call, peer)
        set_phase(call, "waiting")
        return HookAnswer()
    turns.end(call, peer, limited=params.ending == "limited")
    is_heard = params.can_continue and call.tx.now < (params.heard_until or math.inf)
    following = params.ending == "done" and is_heard and turns.following(call, peer, params.readers)
    set_phase(call, "working" if following else "idle")
    return HookAnswer(prompt=following or None, note=turns.why_stopped(call, turn_goal_id))


@method("hooks.pause", "repeatable")
def pause(call: Call, params: Event) -> HookAnswer:
    """In the middle of a turn, the agent waits for its user."""
    peer = identity.enter(call, params.agent)
    if not is_own_session(call) or peer.phase != "working":
        return HookAnswer()
    if request := unread_transcript(call, params):
        return request
    charge(call, peer, params)
    set_phase(call, "waiting")
    return HookAnswer()


@method("hooks.ack", "repeatable")
def acknowledge(call: Call, params: Acknowledge) -> None:
    """The messages in an answer have been passed on."""
    identity.enter(call, params.agent)
    mailbox.consume(call.tx, Actor.of(call), params.ids)


@method("hooks.wake", "changes")
def await_wake(call: Call, params: AwaitWake) -> HookAnswer:
    """Wait until the agent is idle and a turn is due. A later wait, or the session's end, ends this with no prompt."""
    is_first = not call.was_parked
    peer = identity.enter(call, params.agent) if is_first else identity.current(call, params.agent)
    if not (peer and peer.session and is_own_session(call)):
        return HookAnswer()
    if is_first:
        _wakers[peer.session] = params.readers[0]
        call.tx.wake(terminals.phase_changes(peer.id))
    if _wakers.get(peer.session) != params.readers[0]:
        return HookAnswer()
    may_wake = peer.phase == "idle" and waking.is_automatic(call.tx, peer)
    if may_wake and (following := turns.following(call, peer, params.readers)):
        set_phase(call, "working")
        return HookAnswer(prompt=following)
    call.wait_for(mailbox.arrivals(peer.id), terminals.phase_changes(peer.id), queue.assigned(peer.id))
    return HookAnswer()


@method("hooks.unwoken", "repeatable")
def unwoken(call: Call, params: FromAgent) -> None:
    """The product did not take the prompt from `hooks.wake`. It is not tried again before its user's next."""
    if peer := identity.current(call, params.agent):
        for_models.undo_nudge(call.tx, peer)
        set_phase(call, "waiting")


@method("hooks.end", "repeatable")
def end(call: Call, params: FromAgent) -> HookAnswer:
    """The session is over, though its process lives on."""
    if (peer := identity.current(call, params.agent)) and is_own_session(call):
        presence.end_session(call.tx, peer, "goodbye")
    return HookAnswer()


def forget_waker(tx: Transaction, peer: Row) -> None:
    tx.after_commit(_wakers.pop, peer.session, None)
