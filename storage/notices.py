"""What the person must see."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text

from .database import Query, metadata, param

notices = Table(
    "notices",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", ForeignKey("projects.id")),
    Column("kind", Text, nullable=False),
    Column("about", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("text", Text, nullable=False),
)
_notice = notices.c
_standing = _notice.state != "withdrawn"
_open = _notice.state == "open"
Index("notices_about", _notice.about, unique=True, sqlite_where=_standing)
Index("notices_open", _notice.project_id, sqlite_where=_open)

ABOUT = Query(notices.select().where(_standing, _notice.about == param("about")))
OPEN = Query(
    notices.select()
    .where(_open, _notice.project_id.is_(None) | (_notice.project_id == param("project_id")))
    .order_by(_notice.id + 0)  # `+ 0` keeps SQLite on the small index instead of walking every row in order
)
