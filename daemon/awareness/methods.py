"""Claims and edits."""

from collections import defaultdict
from typing import Annotated, Literal

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import awareness as stored
from ...storage import sessions
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Result, Seconds, method
from ..core.values import iso, iso_or_none
from ..messaging import system_mail
from ..sessions import directory
from ..sessions.actor import Actor
from . import claims, edits, findings, git, heads, paths
from .findings import Collision
from .paths import Paths, Target
from .patterns import Comparer


class FileRecord(Result):
    kind: Literal["claim", "edit"]
    peer: str
    online: bool
    workspace: str
    path: Annotated[str, Field(description="Relative to the workspace. A folder's ends in a slash.")]
    reason: str | None
    since: str
    expires_at: str | None


class NamePaths(Params):
    paths: Annotated[Paths, Field(min_length=1)]


class Claim(NamePaths):
    reason: Annotated[str | None, Field(max_length=200)] = None
    ttl: Annotated[Seconds | None, Field(gt=0, description="Seconds after which it ends.")] = None


class Release(Params):
    paths: Annotated[Paths, Field(description="The claims that these name or contain. With none, all.")] = []
    peer: Annotated[str | None, Field(description="Whose, if not the acting peer's. Not for a model.")] = None


def _view(record: Row) -> FileRecord:
    is_claim = claims.is_claim(record)
    return FileRecord(
        kind="claim" if is_claim else "edit",
        peer=record.peer,
        online=record.online,
        workspace=record.workspace,
        path=record.path,
        reason=record.reason if is_claim else None,
        since=iso(record.created_at if is_claim else record.at),
        expires_at=iso_or_none(record.expires_at) if is_claim else None,
    )


def _targets(call: Call, written: list[str]) -> list[Target]:
    return list(dict.fromkeys(paths.resolve_inside(call, path) for path in written))


def _uncommitted(call: Call, recorded: list[Row]) -> list[Row]:
    now = edits.standing(call, recorded)
    return [edit for edit in recorded if now[edit.id] & git.UNCOMMITTED]


@method("files.list", "repeatable", in_client=True)
def files(call: Call, _: Params) -> list[FileRecord]:
    """The claims and uncommitted edits in all this project's workspaces."""
    here = {"project_id": call.caller.project_id}
    records = _uncommitted(call, call.db.all(stored.EDITS, **here)) + call.db.all(stored.CLAIMS, **here)
    return [_view(record) for record in sorted(records, key=lambda record: (record.workspace, record.path))]


@method("files.claim", "changes", in_client=True)
def claim(call: Call, params: Claim) -> list[FileRecord]:
    """Claim paths, folders or globs: all of them, or none if one overlaps another peer's claim."""
    peer, targets = Actor.of(call).peer(), _targets(call, params.paths)
    if rival := next(iter(claims.rivals(call.db, targets, peer)), None):
        way = (
            f"Ask with `roost peers send {rival.peer} TEXT`."
            if rival.online
            else "It is offline, and `roost files adopt` takes that over."
        )
        raise RoostError(
            "CLAIMED", f"Nothing was claimed: {rival.peer} has {claims.describe(rival, call.tx.now)}. {way}"
        )
    terms = {"automatic": False, "reason": params.reason, "expires_at": params.ttl and call.tx.now + params.ttl}
    return [_view(claims.take(call.tx, peer, target, **terms)) for target in targets]


@method("files.release", "changes", in_client=True)
def release_files(call: Call, params: Release) -> list[FileRecord]:
    """End claims, and give those that were ended."""
    peer = Actor.of(call).peer()
    holder = directory.find(call.tx, call.caller, params.peer) if params.peer else peer
    if holder.id != peer.id and Actor.of(call).model():
        raise RoostError("NOT_ALLOWED", f"A model cannot end the claims of {holder.name}. Ask it, or the person.")
    covers = Comparer().covers
    named = {
        each.id: each
        for target, each in claims.overlapping(call.db, _targets(call, params.paths))
        if (each.peer_id, each.workspace) == (holder.id, target.workspace) and covers(target.path, each.path)
    }
    ended = list(named.values()) if params.paths else call.db.all(stored.CLAIMS_OF, peer_id=holder.id)
    for each in ended:
        claims.drop(call.tx, each)
    return [_view(each) for each in ended]


def _digests(targets: tuple[Target, ...]) -> dict[Target, str]:
    return {target: edits.digest(f"{target.workspace}/{target.path}") for target in targets}


@method("files.wrote", "changes", in_client=True)
def wrote(call: Call, params: NamePaths) -> list[FileRecord]:
    """Record that the acting peer has changed these files. One that is in no workspace is passed over."""
    peer = Actor.of(call).peer()
    targets = list(dict.fromkeys(target for path in params.paths if (target := paths.resolve(call, path))))
    if folder := next((target for target in targets if target.path.endswith("/")), None):
        raise RoostError("INVALID_PARAMS", f"{folder.path} is a folder. Name the files that were changed.")
    bases = {workspace: heads.follow(call.tx, workspace) for workspace in {target.workspace for target in targets}}
    digests = call.tx.off_loop(_digests, tuple(targets))
    _tell_authors(
        call,
        peer,
        _uncommitted(call, [edit for each in targets for edit in _edits_of(call, each) if edit.peer_id != peer.id]),
    )
    recorded = [_record(call, peer, target, base=bases[target.workspace], digest=digests[target]) for target in targets]
    if Actor.of(call).bound_settings().sessions.awareness == "coordinate":
        held = {target for target, each in claims.overlapping(call.db, targets) if each.workspace == target.workspace}
        for target in (target for target in targets if target not in held):
            claims.take(call.tx, peer, target, automatic=True)
    directory.announce(call.tx, "session_peer_updated", peer, files=[edit.path for edit in recorded[:100]])
    return [_view(edit) for edit in recorded]


def _edits_of(call: Call, target: Target) -> list[Row]:
    same = call.db.all(stored.EDITS_OF_PATH, project_id=target.project_id, path=target.path)
    return [edit for edit in same if edit.workspace == target.workspace]


def _record(call: Call, peer: Row, target: Target, **columns: object) -> Row:
    columns |= {"at": call.tx.now, "shelved": False}
    if own := next((edit for edit in _edits_of(call, target) if edit.peer_id == peer.id), None):
        return call.db.update(stored.edits, own, **columns)
    call.db.insert(stored.edits, peer_id=peer.id, **target._asdict(), **columns)
    return next(edit for edit in _edits_of(call, target) if edit.peer_id == peer.id)


def _tell_authors(call: Call, writer: Row, overwritten: list[Row]) -> None:
    by_author = defaultdict(list)
    for edit in overwritten:
        author = call.db.one(sessions.BY_ID, id=edit.peer_id)
        # Once for each writer, until the author writes the file again.
        if findings.is_news(call, author, Collision("uncommitted", f"{edit.path} {writer.id} {edit.at}", edit)):
            by_author[author].append(edit.path)
    for author, changed in by_author.items():
        if heads.is_told(call.tx, author):
            text = f"{writer.name} changed {findings.listed(changed)}, where you have uncommitted edits."
            system_mail.tell(call.tx, author, "files", text, wakes=False)


@method("files.adopt", "changes", in_client=True)
def adopt(call: Call, params: NamePaths) -> list[FileRecord]:
    """Take over the uncommitted edits and the claims that offline peers have in these paths."""
    peer, targets = Actor.of(call).peer(), _targets(call, params.paths)
    recorded = {edit.id: edit for one, edit in edits.under(call.db, targets) if edit.workspace == one.workspace}
    changed = _uncommitted(call, [edit for edit in recorded.values() if edit.peer_id != peer.id])
    claimed = claims.rivals(call.db, targets, peer)
    taken = []
    for edit in (edit for edit in changed if not edit.online):
        call.db.run(stored.DROP_EDIT, id=edit.id)
        taken.append(_record(call, peer, _target_of(edit), base=edit.base, digest=edit.digest))
        call.tx.emit("file_adopted", call.caller.project, peer=peer.name, workspace=edit.workspace, path=edit.path)
    for each in (each for each in claimed if not each.online):
        claims.drop(call.tx, each)
        terms = {"automatic": each.automatic, "reason": each.reason, "expires_at": each.expires_at}
        taken.append(claims.take(call.tx, peer, _target_of(each), **terms))
    if not taken and (live := next(iter([*changed, *claimed]), None)):
        raise RoostError(
            "NOT_OWNER", f"{live.peer} is online, so {live.path} stays with it. Ask it to commit or release."
        )
    return [_view(record) for record in taken]


def _target_of(record: Row) -> Target:
    return Target(record.project_id, record.workspace, record.path)


@method("files.guard", "repeatable")
def guard(call: Call, params: NamePaths) -> list[FileRecord]:
    """For the pre-commit hook: other peers' claims on these paths in this workspace, whatever the tier."""
    targets = [target for path in params.paths if (target := paths.resolve(call, path))]
    return [_view(each) for each in claims.rivals(call.db, targets, Actor.of(call).peer())]
