"""Where a run's worktree is, and what became of its commit. Only hosts and the merging command run git."""

import zlib
from typing import NamedTuple

from ...peers.protocol.wording import headline
from ...storage import goals
from ...storage import runs as stored
from ...storage.runs import HostRecord, RunRecord
from ..config.resolver import kept_settings
from ..core.transaction import Transaction
from ..sessions.actor import Actor
from ..text.names import slug
from .models import IDS, Worktree


class Place(NamedTuple):
    path: str
    branch: str


def place(tx: Transaction, owner: str, part: str) -> Place:
    """Return the worktree's path and branch for a `part`, such as a task, of an `owner`, such as a team.

    A part whose name is not safe in a path gets a checksum, to keep it distinct. Two homes may share a repository,
    so the branch names its home too.
    """
    safe = slug(part, "task")
    if safe != part.lower():
        safe += f"-{zlib.crc32(part.encode()):08x}"
    home = tx.engine.home
    return Place(path=f"{home.worktrees}/{owner}/{safe}", branch=f"roost/{home.tag}-{owner}/{safe}")


def aside(tx: Transaction, goal: str) -> str:
    """The branch for a goal's changes that were not accepted."""
    return place(tx, "aside", goal).branch


def order(
    tx: Transaction,
    host: HostRecord,
    run: RunRecord,
    where: Place,
    merge: list[str],
    title: str,
    attempts: list[RunRecord],
) -> Worktree:
    """Describe the worktree that a host must prepare for a run.

    `merge` has the commits of the work that the run follows, and `title` becomes its commit's message.
    `attempts` are all the runs of the same task or goal, oldest first.
    """
    if not host.base:
        raise ValueError("a host without a base commit has no worktrees")
    settings = kept_settings(tx, host).worktrees
    return Worktree(
        repository=host.workspace,
        path=where.path,
        branch=where.branch,
        base=host.base,
        merge=merge,
        copy_files=settings.copy_files,
        setup=settings.setup,
        message=headline(title),
        run=IDS.show(run.id),
        earlier=_continued_attempts(run, attempts),
    )


def _continued_attempts(run: RunRecord, attempts: list[RunRecord]) -> list[str]:
    """The ids of the earlier attempts whose work a run goes on from, newest first.

    The list stops at an attempt that has a commit, since a goal that was completed and reopened starts anew.
    """
    ids: list[str] = []
    for attempt in reversed(attempts):
        if attempt.id < run.id and not attempt.parent_id:
            if attempt.commit:
                break
            ids.append(IDS.show(attempt.id))
    return ids


def mark_merged(tx: Transaction, actor: Actor, run: RunRecord) -> None:
    """Record that a run's commit is now in the checkout, unless that is known already."""
    if tx.db.require(stored.hosts, run.host_id).project_id != actor.project_id:
        raise IDS.unknown(IDS.show(run.id))
    if run.merged_at is None:
        tx.db.update(stored.runs, run, merged_at=tx.now)
        tx.emit("run_merged", actor.project, id=IDS.show(run.id))


def withdraw_commits(tx: Transaction, goal_id: int) -> None:
    """Keep the unmerged commits of a goal that is being reopened from ever being merged."""
    tx.db.run(goals.WITHDRAW_COMMITS, id=goal_id)
