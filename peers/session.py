"""Opens and closes a session. While a session is open, its process holds a peer's name and reads that peer's mail."""

import os
from typing import Literal

from . import rpc
from .flow import Flow
from .link import Link
from .protocol import RoostError
from .protocol.home import Home


def open_session(
    home: Home, hello: rpc.HelloParams, kind: Literal["terminal", "python"], name: str | None, *, model: bool = False
) -> Flow[tuple[Link, rpc.Peer]]:
    """Open a session, and give a link that acts as it, and its peer.

    A `name` that another session holds is refused. A name that is only inherited from ROOST_AS gets a number instead.
    """
    wanted_name = name or os.environ.get("ROOST_AS") or None
    opener = Link(home, hello)
    try:
        session = yield from opener.call(rpc.sessions.open(kind=kind, name=wanted_name, exact=bool(name), model=model))
    finally:
        opener.close()
    link = Link(home, {**hello, "session": session["token"]}, may_undo_stop=False)
    yield from link.connect()
    return link, session["peer"]


def close_session(link: Link, read_messages: list[str]) -> Flow[None]:
    """Acknowledge the messages with these ids, and end the session.

    If there is no daemon to tell, the session ends with its process.
    """
    try:
        if read_messages:
            yield from link.call(rpc.messages.ack(ids=read_messages), outwait_stop=False)
        yield from link.call(rpc.sessions.close(), outwait_stop=False)
    except RoostError as error:
        if error.code not in ("SESSION_ENDED", "DAEMON_STOPPED", "DAEMON_UNAVAILABLE", "STORAGE_FAILED"):
            raise
    finally:
        link.close()
