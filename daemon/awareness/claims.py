"""Claims: a peer's word that it is working on some paths. One lasts until its expiry or its holder's session ends."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic_core import to_json

from ...peers.protocol.durations import span
from ...storage import awareness as stored
from ...storage.database import Database, Query, Row
from ...storage.sessions import projects
from ..core.transaction import Transaction
from . import patterns
from .paths import Target
from .patterns import Comparer


def by_stem(db: Database, query: Query) -> Callable[[int, str], list[tuple[str, Row]]]:
    """Finds a project's rows whose paths begin with a stem, and asks once for each stem."""

    @functools.cache
    def below(project_id: int, stem: str) -> list[tuple[str, Row]]:
        found = db.each(query, project_id=project_id, stem=stem, end=stem + patterns.LAST_CHARACTER)
        return [(row.path, row) for row in found]

    return below


def overlapping(db: Database, targets: Iterable[Target]) -> Iterator[tuple[Target, Row]]:
    """In any workspace of the project. For a file, the cost follows its length and not the number of claims."""
    comparer, below = Comparer(), by_stem(db, stored.CLAIMS_FROM_STEM)
    for target in targets:
        start = "" if target.path == patterns.WHOLE else target.path[: patterns.STEM_CHARACTERS]
        stems = to_json([start[:length] for length in range(len(start) + 1)]).decode()
        found = {
            claim.id: claim for claim in db.each(stored.CLAIMS_BY_STEMS, project_id=target.project_id, stems=stems)
        }
        comparer.spend(len(found))
        if patterns.is_many(target.path):
            near, text = below(target.project_id, patterns.stem(target.path)), patterns.literals(target.path)[0]
            comparer.spend(glances=len(near))
            found |= {claim.id: claim for path, claim in near if text in path or path[-1] == "/"}
        yield from ((target, claim) for claim in found.values() if comparer.overlap(claim.path, target.path))


def rivals(db: Database, targets: Iterable[Target], peer: Row) -> list[Row]:
    found = (claim for target, claim in overlapping(db, targets) if claim.workspace == target.workspace)
    return list({claim.id: claim for claim in found if claim.peer_id != peer.id}.values())


def is_claim(record: Row) -> bool:
    """As opposed to an edit."""
    return hasattr(record, "stem")


def describe(claim: Row, now: float) -> str:
    details = [claim.reason, claim.expires_at and f"for another {span(claim.expires_at - now)}"]
    return f"{claim.path} ({', '.join(filter(None, details))})" if any(details) else claim.path


def take(tx: Transaction, peer: Row, target: Target, **columns: Any) -> Row:
    """Claiming a path again replaces its reason and expiry."""
    place = {"peer_id": peer.id, "workspace": target.workspace, "path": target.path}
    if own := tx.db.one(stored.OWN_CLAIM, **place):
        id = tx.db.update(stored.claims, own, **columns).id
    else:
        new = {"project_id": target.project_id, "stem": patterns.stem(target.path), "created_at": tx.now}
        id = tx.db.insert(stored.claims, **place, **new, **columns)
    claim = tx.db.one(stored.CLAIM_BY_ID, id=id)
    _announce(tx, "file_claimed", claim)
    if claim.expires_at:
        tx.after_commit(tx.engine.schedule, expire, claim.expires_at)
    return claim


def drop(tx: Transaction, claim: Row) -> None:
    tx.db.run(stored.DROP_CLAIM, id=claim.id)
    _announce(tx, "file_released", claim)


def _announce(tx: Transaction, event: str, claim: Row) -> None:
    project = tx.db.get(projects, claim.project_id).name
    tx.emit(event, project, peer=claim.peer, workspace=claim.workspace, path=claim.path)


def expire(tx: Transaction) -> None:
    for claim in tx.db.all(stored.EXPIRED_CLAIMS, now=tx.now):
        drop(tx, claim)
    if (next_expiry := tx.db.value(stored.NEXT_EXPIRY)) is not None:
        tx.after_commit(tx.engine.schedule, expire, next_expiry)


def release_claims_of_session(tx: Transaction, peer: Row) -> None:
    for claim in tx.db.all(stored.CLAIMS_OF, peer_id=peer.id):
        drop(tx, claim)
    # Its next session remembers nothing that this one was told.
    tx.db.run(stored.FORGET_TOLD, peer_id=peer.id)
