"""Running hooks on the events of the log.

Each hook has a follower: a stored cursor, and a task that reads the log from there and runs one command at a time.
With no hook there is no task, and nothing here runs.
"""

import contextlib
import functools
from collections import deque
from typing import Any, NamedTuple, TypedDict

import trio

from ...peers.protocol import RoostError, hooks
from ...storage import lifecycle_hooks as stored
from ...storage import sessions
from ...storage.events import LAST_SEQ, EventRecord
from ...storage.lifecycle_hooks import FollowerRecord
from ..config.resolver import RESOLVER, Standpoint
from ..config.schema import Hook
from ..core import processes
from ..core.engine import Engine
from ..core.transaction import Transaction
from ..core.values import iso
from ..sessions import hook_causes
from . import definitions, notices, running
from .background import transact, wait_for_event
from .running import Place

MAX_QUEUED = 1000
"""How far a hook may fall behind. Beyond that, it misses the oldest events."""
_PAGE_EVENTS = 500
# An idle follower pauses this long, so that a burst of other events costs it a few commits a second, and not one each.
_GATHER_SECONDS = 0.1


class Event(TypedDict):
    """An event of the log, as a hook reads it on its standard input."""

    seq: int
    type: str
    at: str
    project: str | None
    data: dict[str, Any]


def as_event(record: EventRecord) -> Event:
    return Event(seq=record.seq, type=record.type, at=iso(record.at), project=record.project, data=record.data)


def start_following(engine: Engine, standpoint: Standpoint) -> None:
    """Start any new hook of a workspace from the event log's present end. Called when settings with hooks are read."""
    project_id, workspace, cursor = standpoint.project_id, standpoint.workspace, engine.db.value(LAST_SEQ)
    engine.schedule(functools.partial(_add_followers, project_id=project_id, workspace=workspace, cursor=cursor))


def resume_hooks(tx: Transaction) -> None:
    """When the daemon starts, start a task for each stored follower."""
    hook_causes.recall(tx)
    for follower in tx.db.all(stored.FOLLOWERS):
        tx.after_commit(tx.engine.start_once, _follow, follower.id)


def _add_followers(tx: Transaction, project_id: int, workspace: str, cursor: int) -> None:
    """Give each new hook of the user or of this workspace a stored cursor in the event log, and start its task."""
    wanted: list[tuple[int | None, str]] = []
    with contextlib.suppress(RoostError):  # A broken settings file has a notice already.
        wanted += [(None, name) for name in definitions.in_files(tx)]
        if tx.db.get(sessions.projects, project_id):
            wanted += [(project_id, name) for name in definitions.of_project(tx, project_id, workspace)]
    cursor = min(cursor, tx.db.value(LAST_SEQ))
    for owner_id, name in wanted:
        if all(follower.project_id != owner_id for follower in tx.db.all(stored.NAMED, name=name)):
            found_in = workspace if owner_id else None
            id = tx.db.insert(
                stored.followers, project_id=owner_id, name=name, workspace=found_in, cursor=cursor, dropped=0
            )
            tx.after_commit(tx.engine.start_once, _follow, id)


async def _follow(engine: Engine, follower_id: int) -> None:
    """Run a hook on each of its events in turn, until the hook is gone from the settings."""
    follower = engine.db.require(stored.followers, follower_id)

    async def began(process: str, marker: str) -> None:
        await transact(engine, _command_began, follower_id, process, marker)

    await _end_leftover_command(follower)
    queue: deque[Event] = deque(maxlen=MAX_QUEUED)
    read_until = follower.cursor
    while True:
        read_until, dropped = await _catch_up(engine, follower_id, read_until, queue)
        event = queue.popleft() if queue else None
        # The cursor stays before an event until its command has ended, so that a restart repeats it.
        cursor = event["seq"] - 1 if event else read_until
        current = await transact(engine, _advance, follower_id, cursor, dropped, event)
        if not current:
            return
        hook, place = current
        if not event:
            await trio.sleep(_GATHER_SECONDS)
            await wait_for_event(engine, read_until)
        # The hook's settings may have changed since the event was queued.
        elif event["type"] in definitions.logged_events(hook) and hooks.passes(hook.filter, event):
            ending = await running.run(engine.home.path, hook, {"hook": follower.name, **event}, place, began)
            await transact(engine, _command_ended, follower_id, event, ending)


async def _end_leftover_command(follower: FollowerRecord) -> None:
    """End the command that the last daemon left running, if there is one. Its event will come again."""
    if follower.process and follower.marker:
        leaders = [processes.pid_of(follower.process)] if processes.is_alive(follower.process) else []
        await running.end_tree(follower.marker, *leaders)


async def _catch_up(engine: Engine, follower_id: int, after: int, queue: deque[Event]) -> tuple[int, int]:
    """Queue the hook's events up to the log's end. Returns that end, and how many old events the full queue dropped."""
    total = len(queue)
    while True:
        page = await transact(engine, _read_page, follower_id, after)
        queue += page.events
        total += len(page.events)
        after = page.end
        if not page.has_more:
            return after, total - len(queue)


class _Page(NamedTuple):
    events: list[Event]
    end: int
    """The number of the last event that was looked at."""
    has_more: bool


def _read_page(tx: Transaction, follower_id: int, after: int) -> _Page:
    """Read the next part of the log, and pick out the events that are for a follower's hook."""
    follower, last = tx.db.require(stored.followers, follower_id), tx.db.value(LAST_SEQ)
    if not (defined := definitions.hook_of(tx, follower)):
        return _Page([], last, has_more=False)
    types, end = set(definitions.logged_events(defined.hook)), min(last, after + _PAGE_EVENTS)
    events = [as_event(record) for record in tx.db.all(stored.NOT_CAUSED, after=after, end=end) if record.type in types]
    projects = _projects_followed(tx, follower, {event["project"] for event in events})
    wanted = [
        event
        for event in events
        if event["project"] in projects
        and hooks.passes(defined.hook.filter, event)
        and not _is_about_what_a_hook_made(tx, event)
    ]
    return _Page(wanted, end, has_more=end < last)


def _projects_followed(tx: Transaction, follower: FollowerRecord, names: set[str | None]) -> set[str | None]:
    """Return those of the named projects whose events a follower gets. None stands for events of no project."""
    if follower.project_id:
        return names & {tx.db.require(sessions.projects, follower.project_id).name}
    # A project that has altered one of the user's hooks has a follower of its own for it.
    with_own_follower = {
        tx.db.require(sessions.projects, other.project_id).name
        for other in tx.db.all(stored.NAMED, name=follower.name)
        if other.project_id and definitions.hook_of(tx, other)
    }
    return {name for name in names - with_own_follower if definitions.applies_to_project(tx, follower.name, name)}


def _is_about_what_a_hook_made(tx: Transaction, event: Event) -> bool:
    """Whether an event is about a message that a hook sent or a goal that a hook added. No hook gets such events."""
    if not event["type"].startswith(("message_", "goal_")):
        return False
    return bool(tx.db.value(stored.WAS_MADE, id=event["data"]["id"]))


def _advance(
    tx: Transaction, follower_id: int, cursor: int, dropped: int, next_event: Event | None
) -> tuple[Hook, Place] | None:
    """Store how far a hook has got in the event log, and return the hook and where it must run for `next_event`.

    If the hook is gone, delete the follower and return None.
    """
    follower = tx.db.require(stored.followers, follower_id)
    if not (defined := definitions.hook_of(tx, follower)):
        tx.db.run(stored.DROP_FOLLOWER, id=follower_id)
        # This has all settings read afresh, since another workspace may still define the hook.
        RESOLVER.of(tx.engine).trust_changed()
        return None
    if cursor != follower.cursor:
        follower = tx.db.update(stored.followers, follower, cursor=cursor, dropped=follower.dropped + dropped)
    if dropped:
        notices.report_overflow(tx, follower.project_id, follower.name, follower.dropped, MAX_QUEUED)
    if defined.workspace:
        return defined.hook, Place(defined.workspace, is_projects_hook=True)
    project = tx.db.one(sessions.PROJECT_BY_NAME, name=next_event["project"]) if next_event else None
    return defined.hook, Place(definitions.main_checkout(project) if project else "", is_projects_hook=False)


def _command_began(tx: Transaction, follower_id: int, process: str, marker: str) -> None:
    """Record a hook's running process, so that it sets off no other hook and the next daemon can end it."""
    hook_causes.remember(tx, process)
    tx.db.update(stored.followers, tx.db.require(stored.followers, follower_id), process=process, marker=marker)


def _command_ended(tx: Transaction, follower_id: int, event: Event, ending: running.Ending) -> None:
    """Move a hook's cursor past the event that it has handled, and tell the person if its command failed."""
    follower = tx.db.require(stored.followers, follower_id)
    tx.db.update(stored.followers, follower, cursor=event["seq"], process=None, marker=None)
    notices.report_ending(tx, follower.project_id, follower.name, event["type"], ending.failure, ending.output)
