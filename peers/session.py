"""Holding a peer."""

import os
from typing import Any

from .flow import Flow
from .link import Link
from .protocol import RoostError
from .protocol.home import Home


def open_session(
    home: Home, hello: dict[str, Any], kind: str, name: str | None, *, model: bool = False
) -> Flow[tuple[Link, dict[str, Any]]]:
    """A link that acts as a new session, and its peer. An inherited name gets a number if it is held."""
    opener = Link(home, hello)
    try:
        wanted = {"kind": kind, "name": name or os.environ.get("ROOST_AS") or None, "exact": bool(name), "model": model}
        session = yield from opener.call("sessions.open", wanted)
    finally:
        opener.close()
    link = Link(home, {**hello, "session": session["token"]}, may_undo_stop=False)
    yield from link.connect()
    return link, session["peer"]


def close_session(link: Link, read: list[str]) -> Flow[None]:
    """Acknowledge what was read, and say goodbye. With no daemon to tell, the session ends with its process."""
    try:
        if read:
            yield from link.call("messages.ack", {"ids": read}, outwait_stop=False)
        yield from link.call("sessions.close", {}, outwait_stop=False)
    except RoostError as error:
        if error.code not in ("SESSION_ENDED", "DAEMON_STOPPED", "DAEMON_UNAVAILABLE", "STORAGE_FAILED"):
            raise
    finally:
        link.close()
