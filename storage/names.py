"""Which names a generated peer may not have, because something of their last holder's would come with them."""

from sqlalchemy import exists, func, or_, select

from .database import Value, param
from .goals import goals
from .messaging import any_unread, is_read, is_unread, messages
from .runs import hosts
from .sessions import peers

_peer = peers.c

NAMES_IN_USE = Value[str](
    select(_peer.name).where(
        _peer.project_id == param("project_id"),
        func.instr(func.lower(_peer.name), func.lower(param("start"))) == 1,
        or_(
            _peer.generated == 0,
            _peer.session.is_not(None),
            exists().where(messages.c.recipient_id == _peer.id, is_unread),
            # What it sent may yet be answered.
            exists().where(messages.c.sender_id == _peer.id, is_read),
            _peer.id.in_(select(messages.c.sender_id).where(any_unread)),
            exists().where(goals.c.owner_id == _peer.id, goals.c.finished_at.is_(None)),
            exists().where(hosts.c.peer_id == _peer.id, hosts.c.ended_at.is_(None)),
        ),
    )
)
