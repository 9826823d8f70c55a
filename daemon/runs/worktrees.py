"""Where a run's worktree is, and its branch. The host and the merging command do all that touches git."""

import zlib

from ...peers.protocol.wording import headline
from ...storage.database import Row
from ..sessions.names import slug
from ..transaction import Transaction
from .models import Worktree


def place(tx: Transaction, owner: str, part: str) -> tuple[str, str]:
    """A path and a branch. Two homes may share a repository, so the branch names its home too."""
    safe = slug(part, "task")
    name = f"{owner}/{safe if safe == part.lower() else f'{safe}-{zlib.crc32(part.encode()):08x}'}"
    home = tx.engine.home.path
    return f"{home}/worktrees/{name}", f"roost/{zlib.crc32(home.encode()) & 0xFFFF:04x}-{name}"


def aside(tx: Transaction, goal: str) -> str:
    """The branch for a goal's changes that were not accepted."""
    return place(tx, "aside", goal)[1]


def order(
    tx: Transaction, host: Row, where: tuple[str, str], merge: list[str], title: str, aside: str | None
) -> Worktree:
    settings = tx.engine.config.resolve_kept(host).settings.worktrees
    return Worktree(
        repository=host.workspace,
        path=where[0],
        branch=where[1],
        base=host.base,
        merge=merge,
        copy_files=settings.copy_files,
        setup=settings.setup,
        message=headline(title),
        aside=aside,
    )
