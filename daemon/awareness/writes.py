"""Recording that a peer has written files, and taking over the files of a peer that has gone."""

from collections import defaultdict

from ...peers.protocol import RoostError
from ...storage import awareness as stored
from ...storage import sessions
from ...storage.awareness import ClaimRecord, EditRecord
from ...storage.sessions import PeerRecord
from ..core.transaction import Transaction
from ..messaging import system_mail
from ..sessions import directory
from ..sessions.actor import Actor
from . import claims, edits, findings, heads, paths
from .findings import Collision
from .paths import Target

_ANNOUNCED_FILES = 100


def record(tx: Transaction, actor: Actor, written: list[str], *, request_key: str | None) -> list[EditRecord]:
    """Record that the acting peer has changed these files, and tell the peers that have uncommitted edits in them.

    A path that is in no workspace is passed over. If its `sessions.awareness` is `coordinate`, the peer also claims
    each unclaimed file.
    """
    peer, targets = actor.peer(), paths.resolve_known(tx, actor, written)
    for target in targets:
        if target.path.endswith("/"):
            raise RoostError("INVALID_PARAMS", f"{target.path} is a folder. Name the files that were changed.")
    bases = {workspace: heads.follow(tx, workspace) for workspace in {target.workspace for target in targets}}
    digests = tx.off_loop(_digests, tuple(targets))
    of_others = [edit for target in targets for edit in _edits_of(tx, target) if edit.peer_id != peer.id]
    _tell_authors(tx, peer, edits.still_uncommitted(tx, of_others), request_key)
    recorded = [_store_edit(tx, peer, target, bases[target.workspace], digests[target]) for target in targets]
    if actor.bound_settings().sessions.awareness == "coordinate":
        _claim_unclaimed(tx, peer, targets)
    directory.announce(tx, "session_peer_updated", peer, files=[edit.path for edit in recorded[:_ANNOUNCED_FILES]])
    return recorded


def _digests(targets: tuple[Target, ...]) -> dict[Target, str]:
    return {target: edits.digest(f"{target.workspace}/{target.path}") for target in targets}


def _edits_of(tx: Transaction, target: Target) -> list[EditRecord]:
    """Return every peer's edit of one file in one workspace."""
    in_project = tx.db.all(stored.EDITS_OF_PATH, project_id=target.project_id, path=target.path)
    return [edit for edit in in_project if edit.workspace == target.workspace]


def _store_edit(tx: Transaction, peer: PeerRecord, target: Target, base: str | None, digest: str) -> EditRecord:
    """Add or renew a peer's edit of a file. `base` is the commit that the edit was made on."""
    columns = stored.edits.values(base=base, digest=digest, at=tx.now, shelved=False)
    for edit in _edits_of(tx, target):
        if edit.peer_id == peer.id:
            return tx.db.update(stored.edits, edit, **columns)
    columns |= stored.edits.values(project_id=target.project_id, workspace=target.workspace, path=target.path)
    return tx.db.require(stored.edits, tx.db.insert(stored.edits, peer_id=peer.id, **columns))


def _tell_authors(tx: Transaction, writer: PeerRecord, overwritten: list[EditRecord], request_key: str | None) -> None:
    """Send each author of these edits one message that names the files that the writer has changed."""
    by_author: dict[PeerRecord, list[str]] = defaultdict(list)
    for edit in overwritten:
        author = tx.db.require(sessions.peers, edit.peer_id)
        # With the writer and the time in the path, an author hears once of each writer, until it writes the file again.
        collision = Collision("uncommitted", f"{edit.path} {writer.id} {edit.at}", edit)
        if findings.note_told(tx, author, collision, request_key):
            by_author[author].append(edit.path)
    for author, changed in by_author.items():
        if findings.wants_warnings(tx, author):
            text = f"{writer.name} changed {findings.listed(changed)}, where you have uncommitted edits."
            system_mail.tell(tx, author, "files", text, wakes=False)


def _claim_unclaimed(tx: Transaction, peer: PeerRecord, targets: list[Target]) -> None:
    claimed = {target for target, claim in claims.overlapping(tx.db, targets) if claim.workspace == target.workspace}
    for target in targets:
        if target not in claimed:
            claims.take(tx, peer, target, automatic=True)


def adopt(tx: Transaction, actor: Actor, written: list[str]) -> list[EditRecord | ClaimRecord]:
    """Give the acting peer the uncommitted edits and the claims that offline peers have in these paths.

    Raise NOT_OWNER if there are some, but all belong to peers that are online.
    """
    peer, targets = actor.peer(), paths.resolve_all(tx, actor, written)
    covered = {edit.id: edit for target, edit in edits.covered_by(tx.db, targets) if edit.workspace == target.workspace}
    their_edits = edits.still_uncommitted(tx, [edit for edit in covered.values() if edit.peer_id != peer.id])
    their_claims = claims.rivals(tx.db, targets, peer)
    adopted: list[EditRecord | ClaimRecord] = []
    adopted += [_adopt_edit(tx, actor, peer, edit) for edit in their_edits if not edit.online]
    adopted += [_adopt_claim(tx, peer, claim) for claim in their_claims if not claim.online]
    if not adopted and (their_edits or their_claims):
        kept = (their_edits or their_claims)[0]
        raise RoostError(
            "NOT_OWNER", f"{kept.peer} is online, so {kept.path} stays with it. Ask it to commit or release."
        )
    return adopted


def _adopt_edit(tx: Transaction, actor: Actor, peer: PeerRecord, edit: EditRecord) -> EditRecord:
    """Move an offline peer's edit to `peer`, keeping its base commit and its content's digest."""
    tx.db.run(stored.DROP_EDIT, id=edit.id)
    adopted = _store_edit(tx, peer, Target(edit.project_id, edit.workspace, edit.path), edit.base, edit.digest)
    tx.emit("file_adopted", actor.project, peer=peer.name, workspace=edit.workspace, path=edit.path)
    return adopted


def _adopt_claim(tx: Transaction, peer: PeerRecord, claim: ClaimRecord) -> ClaimRecord:
    claims.drop(tx, claim)
    target = Target(claim.project_id, claim.workspace, claim.path)
    return claims.take(tx, peer, target, automatic=claim.automatic, reason=claim.reason, expires_at=claim.expires_at)
