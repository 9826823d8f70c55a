"""Claims and edits."""

from ...storage import awareness as stored
from ..core.call import Call
from ..core.table import Params, method
from ..sessions import directory
from ..sessions.actor import Actor
from . import checking, claims, edits, paths, writes
from .models import Check, CheckFiles, ClaimPaths, FileRecord, NamePaths, ReleasePaths, view


@method("files.list", "repeatable", in_client=True)
def files(call: Call, _: Params) -> list[FileRecord]:
    """List the claims and uncommitted edits in all this project's workspaces."""
    project_id = call.caller.project_id
    uncommitted = edits.still_uncommitted(call.tx, call.db.all(stored.EDITS, project_id=project_id))
    records = [*uncommitted, *call.db.all(stored.CLAIMS, project_id=project_id)]
    return [view(record) for record in sorted(records, key=lambda record: (record.workspace, record.path))]


@method("files.claim", "changes", in_client=True)
def claim(call: Call, params: ClaimPaths) -> list[FileRecord]:
    """Claim paths, folders or globs: all of them, or none if one overlaps another peer's claim."""
    taken = claims.claim_all(call.tx, Actor.of(call), params.paths, reason=params.reason, ttl_seconds=params.ttl)
    return [view(each) for each in taken]


@method("files.release", "changes", in_client=True)
def release_files(call: Call, params: ReleasePaths) -> list[FileRecord]:
    """End claims, and return the claims that were ended."""
    tx, actor = call.tx, Actor.of(call)
    peer = actor.peer()
    holder = directory.find(tx, actor.caller, params.peer) if params.peer else peer
    return [view(each) for each in claims.release(tx, actor, holder, params.paths)]


@method("files.wrote", "changes", in_client=True)
def wrote(call: Call, params: NamePaths) -> list[FileRecord]:
    """Record that the acting peer has changed these files. A file that is in no workspace is ignored."""
    return [view(edit) for edit in writes.record(call.tx, Actor.of(call), params.paths, request_key=call.key)]


@method("files.adopt", "changes", in_client=True)
def adopt(call: Call, params: NamePaths) -> list[FileRecord]:
    """Take over the uncommitted edits and the claims that offline peers have in these paths."""
    return [view(record) for record in writes.adopt(call.tx, Actor.of(call), params.paths)]


@method("files.guard", "repeatable")
def guard(call: Call, params: NamePaths) -> list[FileRecord]:
    """For the pre-commit hook: list other peers' claims on these paths in this workspace, whatever the tier."""
    actor = Actor.of(call)
    targets = paths.resolve_known(call.tx, actor, params.paths)
    return [view(each) for each in claims.rivals(call.db, targets, actor.peer())]


@method("files.check", "repeatable", in_client=True)
def check_files(call: Call, params: CheckFiles) -> Check:
    """Say what writing these paths, or running this shell line here, would run into."""
    actor = Actor.of(call)
    return checking.check(call.tx, actor, params.paths, params.command, request_key=call.key, again=params.again)
