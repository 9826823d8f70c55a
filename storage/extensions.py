"""What the user has decided about extensions. The packages themselves are folders."""

from .database import Query, Write, param
from .records import Record, column, table

USER = 0
"""The owner of the user's packages. That of a project's is its id."""


class DisabledExtensionRecord(Record):
    """An extension that the user has turned off."""

    owner: int = column(primary_key=True)
    extension: str = column(primary_key=True)


disabled = table("disabled_extensions", DisabledExtensionRecord, sqlite_with_rowid=False)


class RuntimeRecord(Record):
    """An extension's code that the user has accepted, with what it declared."""

    path: str = column(primary_key=True)
    project_id: int | None = column("projects.id")
    digest: str = column()
    declared: str = column()


runtimes = table("extension_runtimes", RuntimeRecord, sqlite_with_rowid=False)
_one = (disabled.c.owner == param("owner"), disabled.c.extension == param("extension"))

IS_DISABLED = Query(DisabledExtensionRecord, disabled.select().where(*_one))
ENABLE = Write(disabled.delete().where(*_one))
RUNTIMES = Query(RuntimeRecord, runtimes.select())
FORGET = Write(runtimes.delete().where(runtimes.c.path == param("path")))
REVOKE = Write(runtimes.delete().where(runtimes.c.project_id == param("project_id")))
