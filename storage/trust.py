"""The contents of repositories' `.roost/` files that the user has accepted, by hash."""

from sqlalchemy import Column, ForeignKey, Table, Text

from .database import Query, metadata, param

trusted = Table(
    "trusted",
    metadata,
    Column("project_id", ForeignKey("projects.id"), primary_key=True),
    Column("digest", Text, primary_key=True),
    sqlite_with_rowid=False,
)
_in_project = trusted.c.project_id == param("project_id")

FIND = Query(trusted.select().where(_in_project, trusted.c.digest == param("digest")))
ANY = Query(trusted.select().where(_in_project).limit(1))
REVOKE = Query(trusted.delete().where(_in_project))
