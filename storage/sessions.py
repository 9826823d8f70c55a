"""Projects and peers. A session is four columns of its peer, so a peer cannot have two."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text, select

from .database import REMEMBERED, Query, metadata, param

ROOST = "(roost)"
"""The sender of what Roost itself tells a peer. Nobody can take this name, and no list shows it."""

projects = Table(
    "projects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("path", Text, nullable=False),
    Column("name", Text(collation="NOCASE"), nullable=False),
    Column("mark", Text),  # also in a file of its repository, by which it is recognised after a move
    Index("projects_path", "path", unique=True),
    Index("projects_name", "name", unique=True),
    info={REMEMBERED: True},
)

peers = Table(
    "peers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", ForeignKey("projects.id"), nullable=False),
    Column("name", Text(collation="NOCASE"), nullable=False),
    Column("generated", Integer, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("overrides", Text, nullable=False),
    Column("seen_at", Float, nullable=False),
    Column("session", Text),
    Column("process", Text),
    Column("kind", Text),
    Column("phase", Text),
    Column("doing", Text),
    Column("model", Integer),  # whether its last session was a model's
    Column("shared", Integer),  # its session's process serves others too, and outlives it
    Column("inherited_name", Text),  # the ROOST_AS that its session started with, which its commands inherit
    Column("depth", Integer),  # the automatic turns in a row that led to what it is doing
    Index("peers_name", "name", "project_id", unique=True),
    Index("peers_project", "project_id"),
    info={REMEMBERED: True},
)
_peer = peers.c
Index("peers_session", _peer.session, unique=True, sqlite_where=_peer.session.is_not(None))
Index("peers_process", _peer.process, sqlite_where=_peer.process.is_not(None))

PROJECT_BY_PATH = Query(projects.select().where(projects.c.path == param("path")))
PROJECT_BY_MARK = Query(projects.select().where(projects.c.mark == param("mark")))
PROJECT_BY_NAME = Query(projects.select().where(projects.c.name == param("name")))

_peers = select(peers, projects.c.name.label("project")).join(projects)
_in_order = _peers.where(_peer.name != ROOST).order_by(projects.c.name, _peer.name)
BY_ID = Query(_peers.where(_peer.id == param("id")))
BY_SESSION = Query(_peers.where(_peer.session == param("session")))
BY_PROCESS = Query(_peers.where(_peer.process == param("process")))
BY_NAME = Query(_peers.where(_peer.name == param("name"), _peer.project_id == param("project_id")))
NAMESAKES = Query(_in_order.where(_peer.name == param("name")))
IN_PROJECT = Query(_in_order.where(_peer.project_id == param("project_id")))
ONLINE = Query(_in_order.where(_peer.session.is_not(None)))
ONLINE_IN = Query(_in_order.where(_peer.session.is_not(None), _peer.workspace == param("workspace")))
EVERY = Query(_in_order)
