"""The hashes of the contents of repositories' `.roost/` files that the user has accepted."""

from .database import Query, Write, param
from .records import Record, column, table


class TrustRecord(Record):
    """The hash of a file's contents that the user has accepted in a project."""

    project_id: int = column("projects.id", primary_key=True)
    digest: str = column(primary_key=True)


trusted = table("trusted", TrustRecord, sqlite_with_rowid=False)
_in_project = trusted.c.project_id == param("project_id")

FIND = Query(TrustRecord, trusted.select().where(_in_project, trusted.c.digest == param("digest")))
ANY = Query(TrustRecord, trusted.select().where(_in_project).limit(1))
REVOKE = Write(trusted.delete().where(_in_project))
