"""What a queue learns without asking. Nothing runs while neither the queue nor the settings change."""

import time
from typing import NamedTuple

from ..config.resolver import RESOLVER
from ..core.engine import Engine
from ..core.transaction import Transaction
from . import dispatch
from .ledger import Ledger

_GATHER_SECONDS = 1.0
"""Changes are told together and later, so that no grant waits for it."""
_TOLD_PLACES = 4
"""To explain a wait costs a reading of the whole queue, so only those at its front are told."""
_WITHOUT_EVENTS_SECONDS = 5.0


class _WhenSettingsChange(NamedTuple):
    """A value, so that asking twice makes one listener."""

    engine: Engine

    def __call__(self) -> None:
        # Not at once: an editor empties a file before it writes it, and a watched folder may be a busy one.
        self.engine.schedule(follow_settings, time.time() + _GATHER_SECONDS)


def follow_settings(tx: Transaction) -> None:
    """A capacity that is raised in a file lets waiters in."""
    standpoints = {(each.workspace, each.overrides): each for each in Ledger(tx).waiting}.values()
    for resolved in map(RESOLVER.of(tx.engine).resolve_kept, standpoints):
        paths = [path for source in (resolved.user, resolved.project) if source for path in source.paths]
        if not tx.engine.file_events.once(paths, _WhenSettingsChange(tx.engine)):
            tx.after_commit(tx.engine.schedule, follow_settings, tx.now + _WITHOUT_EVENTS_SECONDS)
    if standpoints:
        RESOLVER.of(tx.engine).expect_changes()  # They may have changed between the reading above and the watch.
        dispatch.dispatch(tx)


def _tell_the_front(tx: Transaction) -> None:
    follow_settings(tx)
    for queue in Ledger(tx).queues.values():
        for request in queue[:_TOLD_PLACES]:
            tx.wake(about(request.id))


def about(request_id: int) -> tuple[str, int]:
    """Woken when a request may wait for something else than it did."""
    return ("news", request_id)


def plan_telling_the_front(tx: Transaction) -> None:
    tx.after_commit(tx.engine.schedule, _tell_the_front, tx.now + _GATHER_SECONDS)
