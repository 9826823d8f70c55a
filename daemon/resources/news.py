"""Keeping a queue up to date without polling: acting on changed settings, and telling waiters what has changed."""

import time
from typing import NamedTuple

from ..config.resolver import RESOLVER
from ..core.engine import Engine
from ..core.transaction import Transaction
from . import dispatch
from .live_requests import LiveRequests

_GATHER_SECONDS = 1.0
"""Changes are gathered for this long and told together, so that no grant waits for the telling."""
_TOLD_PLACES = 4
"""Explaining a wait costs a reading of the whole queue, so only this many at its front are told."""
_POLL_SECONDS = 5.0
"""How often the settings are read where the system cannot report changes to their files."""


class _WhenSettingsChange(NamedTuple):
    """A listener for file events. Equal tuples count as one listener, however often it is registered."""

    engine: Engine

    def __call__(self) -> None:
        # Not at once: an editor empties a file before it writes it, and a watched folder may be a busy one.
        self.engine.schedule(follow_settings, time.time() + _GATHER_SECONDS)


def follow_settings(tx: Transaction) -> None:
    """Grant what can be granted now, and again when a waiter's settings files change, as a capacity may have risen."""
    resolver = RESOLVER.of(tx.engine)
    standpoints = {(each.workspace, each.overrides): each for each in LiveRequests(tx.db).waiting}.values()
    for standpoint in standpoints:
        resolved = resolver.resolve_kept(standpoint)
        paths = [path for source in (resolved.user, resolved.project) if source for path in source.paths]
        if not tx.engine.file_events.once(paths, _WhenSettingsChange(tx.engine)):
            tx.after_commit(tx.engine.schedule, follow_settings, tx.now + _POLL_SECONDS)
    if standpoints:
        resolver.expect_changes()  # The files may have changed between the reading above and the watch.
        dispatch.dispatch(tx)


def about(request_id: int) -> tuple[str, int]:
    """Return the key that is woken when a request's place, or the reason for its wait, may have changed."""
    return ("news", request_id)


def plan_telling_the_front(tx: Transaction) -> None:
    """Arrange to wake the waiters at the front of each queue shortly, so that they can show what they now wait for."""
    tx.after_commit(tx.engine.schedule, _tell_the_front, tx.now + _GATHER_SECONDS)


def _tell_the_front(tx: Transaction) -> None:
    follow_settings(tx)
    for queue in LiveRequests(tx.db).queues.values():
        for request in queue[:_TOLD_PLACES]:
            tx.wake(about(request.id))
