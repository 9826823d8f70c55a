"""Claims, uncommitted edits, what each peer was told of them, and the HEADs that are followed.

Paths are relative to their workspace, so that one path in two worktrees is the same text.
"""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text, column, func, select

from .database import Query, metadata, param
from .sessions import peers

claims = Table(
    "claims",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", ForeignKey("projects.id"), nullable=False),
    Column("workspace", Text, nullable=False),
    Column("peer_id", ForeignKey("peers.id"), nullable=False),
    Column("path", Text, nullable=False),
    Column("stem", Text, nullable=False),  # what every path that it covers starts with
    Column("automatic", Integer, nullable=False),
    Column("reason", Text),
    Column("created_at", Float, nullable=False),
    Column("expires_at", Float),
    Index("claims_stem", "project_id", "stem"),
    Index("claims_peer", "peer_id", "workspace", "path", unique=True),
)
_claim = claims.c
_expiring = _claim.expires_at.is_not(None)
Index("claims_expiring", _claim.expires_at, sqlite_where=_expiring)

edits = Table(
    "edits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", ForeignKey("projects.id"), nullable=False),
    Column("workspace", Text, nullable=False),
    Column("peer_id", ForeignKey("peers.id"), nullable=False),
    Column("path", Text, nullable=False),
    Column("at", Float, nullable=False),
    Column("base", Text),  # HEAD at the time
    Column("digest", Text, nullable=False),  # of what the file then held
    Column("shelved", Integer, nullable=False),  # gone from the workspace, but perhaps in a stash
    Index("edits_path", "project_id", "path"),
    Index("edits_workspace", "workspace"),
    Index("edits_peer", "peer_id", "workspace", "at"),
)
_edit = edits.c

told = Table(
    "told",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("peer_id", ForeignKey("peers.id"), nullable=False),
    Column("claim_id", ForeignKey("claims.id", ondelete="CASCADE")),
    Column("edit_id", ForeignKey("edits.id", ondelete="CASCADE")),
    Column("fact", Text, nullable=False),
    Column("request_key", Text),
    Index("told_fact", "peer_id", "fact", unique=True),
    Index("told_claim", "claim_id"),
    Index("told_edit", "edit_id"),
)

heads = Table(
    "heads",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("workspace", Text, nullable=False),
    Column("branch", Text),
    Column("commit", Text),
    Column("read_at", Float, nullable=False),
    Column("mover_id", ForeignKey("peers.id")),  # who last asked about a command that moves it
    Column("mover_at", Float),
    Column("mover_commits", Integer),  # that command only commits
    Index("heads_workspace", "workspace", unique=True),
)

_holder = (peers.c.name.label("peer"), peers.c.session.is_not(None).label("online"))
_claims = select(claims, *_holder).join(peers, peers.c.id == _claim.peer_id)
_claims_here = _claims.where(_claim.project_id == param("project_id"))
_stems = select(column("value")).select_from(func.json_each(param("stems")))
CLAIM_BY_ID = Query(_claims.where(_claim.id == param("id")))
CLAIMS = Query(_claims_here)
CLAIMS_OF = Query(_claims.where(_claim.peer_id == param("peer_id")))
OWN_CLAIM = Query(
    _claims.where(
        _claim.peer_id == param("peer_id"), _claim.workspace == param("workspace"), _claim.path == param("path")
    )
)
CLAIMS_BY_STEMS = Query(_claims_here.where(_claim.stem.in_(_stems)))
CLAIMS_FROM_STEM = Query(_claims_here.where(_claim.stem > param("stem"), _claim.stem < param("end")))
EXPIRED_CLAIMS = Query(_claims.where(_expiring, _claim.expires_at <= param("now")))
NEXT_EXPIRY = Query(select(func.min(_claim.expires_at)).where(_expiring))
DROP_CLAIM = Query(claims.delete().where(_claim.id == param("id")))

_edits = select(edits, *_holder).join(peers, peers.c.id == _edit.peer_id)
_edits_here = _edits.where(_edit.project_id == param("project_id"))
EDITS = Query(_edits_here)
EDITS_OF_PATH = Query(_edits_here.where(_edit.path == param("path")))
EDITS_FROM_STEM = Query(_edits_here.where(_edit.path >= param("stem"), _edit.path < param("end")))
EDITS_IN = Query(_edits.where(_edit.workspace == param("workspace")))
EDITS_BELOW = Query(_edits.where(_edit.workspace >= param("start"), _edit.workspace < param("end")))
LATEST_EDITS = Query(
    select(_edit.path)
    .where(_edit.peer_id == param("peer_id"), _edit.workspace == param("workspace"), _edit.shelved == 0)
    .order_by(_edit.at.desc(), _edit.id.desc())
    .limit(10)
)
DROP_EDIT = Query(edits.delete().where(_edit.id == param("id")))

_others = peers.c.id != param("peer_id")
ANY_OF_OTHERS = Query(
    select(peers.c.id).where(
        _others,
        select(_edit.id).where(_edit.peer_id == peers.c.id).exists()
        | select(_claim.id).where(_claim.peer_id == peers.c.id).exists(),
    )
)

TOLD = Query(told.select().where(told.c.peer_id == param("peer_id"), told.c.fact == param("fact")))
FORGET_TOLD = Query(told.delete().where(told.c.peer_id == param("peer_id")))

HEAD_OF = Query(heads.select().where(heads.c.workspace == param("workspace")))
HEADS = Query(heads.select())
DROP_HEAD = Query(heads.delete().where(heads.c.workspace == param("workspace")))
