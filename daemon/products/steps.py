"""Steps that the hooks of turns and of tool calls share."""

from ...storage import products as stored
from ...storage.database import Row
from ..core.call import Call
from ..messaging import for_models
from ..sessions import directory
from ..sessions.actor import Actor
from . import identity, terminals, turns
from .models import Event, HookAnswer, WithMail

_CONTEXT_CHARACTERS = 8000
"""Claude Code puts a hook's output in a file, and shows only its start, above 10,000."""


def is_own_session(call: Call) -> bool:
    """False for an agent in a run, whose turns are its host's to drive."""
    return bool(call.caller.session)


def unread_transcript(call: Call, event: Event) -> HookAnswer | None:
    """The request for a reading, if there is more to read. What came before the first event is not charged."""
    known = identity.conversation(call, event.agent)
    if event.reading or event.transcript_size is None or not known:
        return None
    if known.read_to is None or known.read_to > event.transcript_size:
        call.db.update(stored.keys, known, read_to=event.transcript_size)
        return None
    return HookAnswer(read_from=known.read_to) if known.read_to < event.transcript_size else None


def charge(call: Call, peer: Row, event: Event) -> None:
    if not event.reading:
        return
    known = identity.conversation(call, event.agent)
    turns.charge(call, peer, event.reading, since=(known and known.first_seen_at) or 0)
    if known and event.reading.read_to is not None:
        call.db.update(stored.keys, known, read_to=event.reading.read_to)


def with_mail(call: Call, event: WithMail, before: str = "") -> HookAnswer:
    mail = for_models.take(call.tx, Actor.of(call), event.readers, _CONTEXT_CHARACTERS * event.can_quote)
    return HookAnswer(context="\n".join(filter(None, (before, mail.text))), ack=mail.ids)


def set_phase(call: Call, phase: str) -> None:
    peer = Actor.of(call).peer()
    if peer.phase != phase:
        directory.set_phase(call.tx, peer, phase)
        call.tx.wake(terminals.phase_changes(peer.id))
