"""A task for each event hook, which follows the log from a stored cursor and runs one command at a time.

With no hook there is no task, and nothing here runs.
"""

import contextlib
import functools
from collections import deque
from typing import Any

import trio

from ...peers.protocol import RoostError, hooks
from ...storage import lifecycle_hooks as stored
from ...storage import sessions
from ...storage.database import Row
from ...storage.events import LAST_SEQ
from ..config.resolver import RESOLVER, Standpoint
from ..config.schema import Hook
from ..core import processes
from ..core.engine import Engine
from ..core.transaction import Transaction
from ..core.values import iso
from ..sessions import hook_causes as causes
from . import definitions, notices, running
from .running import Place
from .steps import next_event, step

MAX_QUEUED = 1000
_PAGE_EVENTS = 500
# So that a burst of other events costs a hook a few commits a second, and not one for each.
_GATHER_SECONDS = 0.1

Event = dict[str, Any]


def start_following(engine: Engine, standpoint: Standpoint) -> None:
    """When settings that name hooks are read: have those hooks follow the log from here on."""
    where = {"project_id": standpoint.project_id, "workspace": standpoint.workspace}
    engine.schedule(functools.partial(_adopt, cursor=engine.db.value(LAST_SEQ), **where))


def resume_hooks(tx: Transaction) -> None:
    engine = tx.engine
    causes.recall(tx)
    for follower in tx.db.all(stored.FOLLOWERS):
        tx.after_commit(engine.start_once, _follow, follower.id)


def _adopt(tx: Transaction, project_id: int, workspace: str, cursor: int) -> None:
    """A new hook begins where the log stood when its settings were first read."""
    wanted: list[tuple[int | None, str]] = []
    with contextlib.suppress(RoostError):  # The file's problem is a notice already.
        wanted += [(None, name) for name in definitions.in_files(tx)]
        if tx.db.get(sessions.projects, project_id):
            wanted += [(project_id, name) for name in definitions.of_project(tx, project_id, workspace)]
    start = {"cursor": min(cursor, tx.db.value(LAST_SEQ)), "dropped": 0}
    for owner, name in wanted:
        if all(each.project_id != owner for each in tx.db.all(stored.NAMED, name=name)):
            id = tx.db.insert(stored.followers, project_id=owner, name=name, workspace=owner and workspace, **start)
            tx.after_commit(tx.engine.start_once, _follow, id)


def as_event(row: Row) -> Event:
    return {"seq": row.seq, "type": row.type, "at": iso(row.at), "project": row.project, "data": row.data}


def _checkout_of(tx: Transaction, event: Event | None) -> str:
    project = event and tx.db.one(sessions.PROJECT_BY_NAME, name=event["project"])
    return definitions.main_checkout(project) if project else ""


def _page(tx: Transaction, id: int, after: int) -> tuple[list[Event], int, bool]:
    """The hook's events among the next, how far those go, and whether there are more."""
    follower, last = tx.db.get(stored.followers, id), tx.db.value(LAST_SEQ)
    if not (hook := definitions.followed(tx, follower)[0]):
        return [], last, False
    # A project that has altered one of the user's hooks has a follower of its own for it.
    of_projects = {
        tx.db.get(sessions.projects, each.project_id).name: each.id
        for each in tx.db.all(stored.NAMED, name=follower.name)
        if each.project_id and definitions.followed(tx, each)[0]
    }
    types, end = set(definitions.logged_events(hook)), min(last, after + _PAGE_EVENTS)
    events = [
        as_event(row)
        for row in tx.db.all(stored.NOT_CAUSED, after=after, end=end)
        if row.type in types and of_projects.get(row.project) == (follower.project_id and id)
    ]
    if not follower.project_id:
        held = {name for name in {each["project"] for each in events} if definitions.holds_in(tx, follower.name, name)}
        events = [each for each in events if each["project"] in held]
    return [each for each in events if hooks.passes(hook.filter, each) and not _is_sequel(tx, each)], end, end < last


def _is_sequel(tx: Transaction, event: Event) -> bool:
    """Whether it is about a message or a goal that a hook made."""
    return event["type"].startswith(("message_", "goal_")) and bool(
        tx.db.value(stored.WAS_MADE, id=event["data"]["id"])
    )


def _advance(tx: Transaction, id: int, cursor: int, dropped: int, first: Event | None) -> tuple[Hook | None, Place]:
    """Store how far it is. Gives the hook, unless that is gone, and where to run it for the first in its queue."""
    follower = tx.db.get(stored.followers, id)
    hook, workspace = definitions.followed(tx, follower)
    if not hook:
        tx.db.run(stored.DROP_FOLLOWER, id=id)
        RESOLVER.of(tx.engine).trust_changed()  # All are read afresh, as another workspace may still define it.
        return None, Place("", False)
    if cursor != follower.cursor:
        follower = tx.db.update(stored.followers, follower, cursor=cursor, dropped=follower.dropped + dropped)
    if dropped:
        notices.overflowed(tx, follower.project_id, follower.name, follower.dropped, MAX_QUEUED)
    return hook, Place(workspace or _checkout_of(tx, first), bool(workspace))


def _began(tx: Transaction, id: int, process: str, marker: str) -> None:
    causes.remember(tx, process)
    tx.db.update(stored.followers, tx.db.get(stored.followers, id), process=process, marker=marker)


def _ended(tx: Transaction, id: int, event: Event, ending: running.Ending) -> None:
    follower = tx.db.get(stored.followers, id)
    tx.db.update(stored.followers, follower, cursor=event["seq"], process=None, marker=None)
    notices.ended(tx, follower.project_id, follower.name, event["type"], *ending)


async def _follow(engine: Engine, id: int) -> None:
    follower = engine.db.get(stored.followers, id)
    if follower.process:  # The last daemon left it unfinished, and its event comes again.
        leaders = [processes.pid_of(follower.process)] if processes.is_alive(follower.process) else []
        await running.end_tree(follower.marker, *leaders)
    queue, seen = deque[Event](maxlen=MAX_QUEUED), follower.cursor
    while True:
        more, wanted = True, len(queue)
        while more:
            found, seen, more = await step(engine, _page, id, seen)
            queue += found
            wanted += len(found)
        dropped, event = wanted - len(queue), queue.popleft() if queue else None
        hook, place = await step(engine, _advance, id, event["seq"] - 1 if event else seen, dropped, event)
        if not hook:
            return
        if not event:
            await trio.sleep(_GATHER_SECONDS)
            await next_event(engine, seen)
        elif event["type"] in definitions.logged_events(hook) and hooks.passes(hook.filter, event):
            began = functools.partial(step, engine, _began, id)
            ending = await running.run(engine.home.path, hook, {"hook": follower.name, **event}, place, began)
            await step(engine, _ended, id, event, ending)
