"""What the user has decided about extensions. The packages themselves are folders."""

from sqlalchemy import Column, ForeignKey, Integer, Table, Text

from .database import Query, metadata, param

USER = 0
"""The owner of the user's packages. That of a project's is its id."""

disabled = Table(
    "disabled_extensions",
    metadata,
    Column("owner", Integer, primary_key=True),
    Column("extension", Text, primary_key=True),
    sqlite_with_rowid=False,
)
runtimes = Table(
    "extension_runtimes",
    metadata,
    Column("path", Text, primary_key=True),
    Column("project_id", ForeignKey("projects.id")),
    Column("digest", Text, nullable=False),
    Column("declared", Text, nullable=False),
    sqlite_with_rowid=False,
)
_one = (disabled.c.owner == param("owner"), disabled.c.extension == param("extension"))

IS_DISABLED = Query(disabled.select().where(*_one))
ENABLE = Query(disabled.delete().where(*_one))
RUNTIMES = Query(runtimes.select())
FORGET = Query(runtimes.delete().where(runtimes.c.path == param("path")))
REVOKE = Query(runtimes.delete().where(runtimes.c.project_id == param("project_id")))
