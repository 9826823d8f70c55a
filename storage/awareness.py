"""Claims, uncommitted edits, what each peer was told of them, and the HEADs that are followed.

Paths are relative to their workspace, so that one path in two worktrees is the same text.
"""

from sqlalchemy import Index, func, select

from .database import Query, Value, Write, list_param, param
from .records import Record, column, joined, table
from .sessions import peers


class ClaimRecord(Record):
    """A peer's claim on a path or a pattern."""

    id: int = column(primary_key=True)
    project_id: int = column("projects.id")
    workspace: str = column()
    peer_id: int = column("peers.id")
    path: str = column()
    stem: str = column()  # what every path that it covers starts with
    automatic: bool = column()
    reason: str | None = column()
    created_at: float = column()
    expires_at: float | None = column()
    peer: str = joined()
    online: bool = joined()


claims = table(
    "claims",
    ClaimRecord,
    Index("claims_stem", "project_id", "stem"),
    Index("claims_peer", "peer_id", "workspace", "path", unique=True),
)
_claim = claims.c
_expiring = _claim.expires_at.is_not(None)
Index("claims_expiring", _claim.expires_at, sqlite_where=_expiring)


class EditRecord(Record):
    """A peer's uncommitted change to one file."""

    id: int = column(primary_key=True)
    project_id: int = column("projects.id")
    workspace: str = column()
    peer_id: int = column("peers.id")
    path: str = column()
    at: float = column()
    base: str | None = column()  # HEAD at the time
    digest: str = column()  # a hash of what the file then held
    shelved: bool = column()  # gone from the workspace, but perhaps in a stash
    peer: str = joined()
    online: bool = joined()


edits = table(
    "edits",
    EditRecord,
    Index("edits_path", "project_id", "path"),
    Index("edits_workspace", "workspace"),
    Index("edits_peer", "peer_id", "workspace", "at"),
)
_edit = edits.c


class ToldRecord(Record):
    """A fact about a claim or an edit that a peer has been told."""

    id: int = column(primary_key=True)
    peer_id: int = column("peers.id")
    claim_id: int | None = column("claims.id", on_delete="CASCADE")
    edit_id: int | None = column("edits.id", on_delete="CASCADE")
    fact: str = column()
    request_key: str | None = column()


told = table(
    "told",
    ToldRecord,
    Index("told_fact", "peer_id", "fact", unique=True),
    Index("told_claim", "claim_id"),
    Index("told_edit", "edit_id"),
)


class HeadRecord(Record):
    """Where a workspace's HEAD was when it was last read."""

    id: int = column(primary_key=True)
    workspace: str = column()
    branch: str | None = column()
    commit: str | None = column()
    read_at: float = column()
    mover_id: int | None = column("peers.id")  # who last asked about a command that moves it
    mover_at: float | None = column()
    mover_commits: bool = column(null_is_empty=True)  # that command only commits


heads = table("heads", HeadRecord, Index("heads_workspace", "workspace", unique=True))

_holder = (peers.c.name.label("peer"), peers.c.session.is_not(None).label("online"))
_claims = claims.join_records(select(claims, *_holder).join(peers, peers.c.id == _claim.peer_id))
_claims_here = _claims.where(_claim.project_id == param("project_id"))
_stems = list_param("stems")
CLAIMS = Query(ClaimRecord, _claims_here)
CLAIMS_OF = Query(ClaimRecord, _claims.where(_claim.peer_id == param("peer_id")))
OWN_CLAIM = Query(
    ClaimRecord,
    _claims.where(
        _claim.peer_id == param("peer_id"), _claim.workspace == param("workspace"), _claim.path == param("path")
    ),
)
CLAIMS_BY_STEMS = Query(ClaimRecord, _claims_here.where(_claim.stem.in_(_stems)))
CLAIMS_FROM_STEM = Query(ClaimRecord, _claims_here.where(_claim.stem > param("stem"), _claim.stem < param("end")))
EXPIRED_CLAIMS = Query(ClaimRecord, _claims.where(_expiring, _claim.expires_at <= param("now")))
NEXT_EXPIRY = Value[float | None](select(func.min(_claim.expires_at)).where(_expiring))
DROP_CLAIM = Write(claims.delete().where(_claim.id == param("id")))

_edits = edits.join_records(select(edits, *_holder).join(peers, peers.c.id == _edit.peer_id))
_edits_here = _edits.where(_edit.project_id == param("project_id"))
EDITS = Query(EditRecord, _edits_here)
EDITS_OF_PATH = Query(EditRecord, _edits_here.where(_edit.path == param("path")))
EDITS_FROM_STEM = Query(EditRecord, _edits_here.where(_edit.path >= param("stem"), _edit.path < param("end")))
EDITS_IN = Query(EditRecord, _edits.where(_edit.workspace == param("workspace")))
EDITS_BELOW = Query(EditRecord, _edits.where(_edit.workspace >= param("start"), _edit.workspace < param("end")))
LATEST_EDITS = Value[str](
    select(_edit.path)
    .where(_edit.peer_id == param("peer_id"), _edit.workspace == param("workspace"), _edit.shelved == 0)
    .order_by(_edit.at.desc(), _edit.id.desc())
    .limit(10)
)
DROP_EDIT = Write(edits.delete().where(_edit.id == param("id")))

_others = peers.c.id != param("peer_id")
ANY_OF_OTHERS = Value[int | None](
    select(peers.c.id).where(
        _others,
        select(_edit.id).where(_edit.peer_id == peers.c.id).exists()
        | select(_claim.id).where(_claim.peer_id == peers.c.id).exists(),
    )
)

TOLD = Query(ToldRecord, told.select().where(told.c.peer_id == param("peer_id"), told.c.fact == param("fact")))
FORGET_TOLD = Write(told.delete().where(told.c.peer_id == param("peer_id")))

HEAD_OF = Query(HeadRecord, heads.select().where(heads.c.workspace == param("workspace")))
HEADS = Query(HeadRecord, heads.select())
DROP_HEAD = Write(heads.delete().where(heads.c.workspace == param("workspace")))
