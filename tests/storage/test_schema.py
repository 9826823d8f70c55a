import sqlite3
from contextlib import closing

from sqlalchemy import create_engine

from roost.storage.schema import metadata


def schema_of(path):
    """Each table's and index's definition, as a set of lines, since their order carries no meaning."""
    with closing(sqlite3.connect(path)) as db:
        rows = db.execute("SELECT name, sql FROM sqlite_master WHERE tbl_name != 'alembic_version' AND sql NOT NULL")
        return {name: {line.strip(" \t,") for line in sql.splitlines()} for name, sql in rows}


def test_the_migrations_make_the_declared_schema(roost):
    roost.run("daemon", "start")
    declared = roost.folder / "declared.db"
    engine = create_engine(f"sqlite:///{declared}")
    metadata.create_all(engine)
    engine.dispose()

    assert schema_of(roost.home / "roost.db") == schema_of(declared)
