"""Alembic revisions. Each file in `versions/` starts with its revision id, and ids sort in order.

That naming lets the daemon see that a database is current without loading Alembic.
"""

from pathlib import Path

_FOLDER = Path(__file__).parent


class MigrationFailed(Exception):
    """The database is as it was before."""


def revisions() -> list[str]:
    """Oldest first."""
    return sorted(file.name.partition("_")[0] for file in _FOLDER.glob("versions/[0-9]*.py"))


def upgrade(path: str, revision: str = "head") -> None:
    """Migrate in one transaction."""
    from alembic import command, config
    from sqlalchemy import URL, NullPool, create_engine, exc

    settings = config.Config()
    settings.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    # Left to itself, the sqlite3 module runs schema changes outside any transaction.
    engine = create_engine(
        URL.create("sqlite", database=path), poolclass=NullPool, connect_args={"isolation_level": None}
    )
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            settings.attributes["connection"] = connection
            command.upgrade(settings, revision)
    except exc.DBAPIError as error:
        raise MigrationFailed(error.orig) from error
