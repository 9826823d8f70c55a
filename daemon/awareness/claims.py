"""Claims: a peer's word that it is working on some paths. One lasts until its expiry or its holder's session ends."""

from typing import Any

from pydantic_core import to_json

from ...storage import awareness as stored
from ...storage.database import Database, Row
from ...storage.sessions import projects
from ..sessions.presence import WHEN_SESSION_ENDS
from ..transaction import Transaction
from ..values import span
from . import paths
from .paths import Target


def overlapping(db: Database, target: Target) -> list[Row]:
    """In any workspace of the project. The cost follows the length of the path, and not the number of claims."""
    stem, here = paths.stem(target.path), {"project_id": target.project_id}
    start = "" if target.path == paths.WHOLE else target.path[: paths.STEM_CHARACTERS]
    stems = to_json([start[:length] for length in range(len(start) + 1)]).decode()
    found = {claim.id: claim for claim in db.each(stored.CLAIMS_BY_STEMS, stems=stems, **here)}
    if paths.is_many(target.path):
        found |= {
            claim.id: claim
            for claim in db.each(stored.CLAIMS_FROM_STEM, stem=stem, end=stem + paths.LAST_CHARACTER, **here)
        }
    return [claim for claim in found.values() if paths.overlap(claim.path, target.path)]


def rivals(db: Database, target: Target, peer: Row) -> list[Row]:
    return [
        claim for claim in overlapping(db, target) if claim.workspace == target.workspace and claim.peer_id != peer.id
    ]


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
        new = {"project_id": target.project_id, "stem": paths.stem(target.path), "created_at": tx.now}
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


def _when_session_ends(tx: Transaction, peer: Row) -> None:
    for claim in tx.db.all(stored.CLAIMS_OF, peer_id=peer.id):
        drop(tx, claim)
    # Its next session remembers nothing that this one was told.
    tx.db.run(stored.FORGET_TOLD, peer_id=peer.id)


WHEN_SESSION_ENDS.append(_when_session_ends)
