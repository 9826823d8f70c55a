"""Where a run's worktree is, and its branch. The host and the merging command do all that touches git."""

import itertools
import zlib

from ...peers.protocol.wording import headline
from ...storage.database import Row
from ..config.resolver import kept_settings
from ..core.transaction import Transaction
from ..text.names import slug
from .models import IDS, Worktree


def place(tx: Transaction, owner: str, part: str) -> tuple[str, str]:
    """A path and a branch. Two homes may share a repository, so the branch names its home too."""
    safe = slug(part, "task")
    name = f"{owner}/{safe if safe == part.lower() else f'{safe}-{zlib.crc32(part.encode()):08x}'}"
    home = tx.engine.home
    return f"{home.worktrees}/{name}", f"roost/{home.tag}-{name}"


def aside(tx: Transaction, goal: str) -> str:
    """The branch for a goal's changes that were not accepted."""
    return place(tx, "aside", goal)[1]


def order(
    tx: Transaction, host: Row, run: Row, where: tuple[str, str], merge: list[str], title: str, attempts: list[Row]
) -> Worktree:
    """`attempts` are all the runs of the same task or goal, oldest first."""
    settings = kept_settings(tx, host).worktrees
    before = (each for each in reversed(attempts) if each.id < run.id and not each.parent_id)
    return Worktree(
        repository=host.workspace,
        path=where[0],
        branch=where[1],
        base=host.base,
        merge=merge,
        copy_files=settings.copy_files,
        setup=settings.setup,
        message=headline(title),
        run=IDS.show(run.id),
        # A goal that was completed and reopened starts anew.
        earlier=[IDS.show(each.id) for each in itertools.takewhile(lambda each: not each.commit, before)],
    )
