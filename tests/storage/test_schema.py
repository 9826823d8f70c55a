import re
import sqlite3
from contextlib import closing

from roost import migrations


def schema_of(path):
    """Each table's and index's definition, as a set of clauses, since their order carries no meaning."""
    with closing(sqlite3.connect(path)) as db:
        rows = db.execute("SELECT name, sql FROM sqlite_master WHERE tbl_name != 'alembic_version' AND sql NOT NULL")
        return {name: {part.strip() for part in re.split(r"[,\n]", sql)} - {""} for name, sql in rows}


def test_the_migrations_make_the_declared_schema(roost):
    roost.run("daemon", "start")
    migrations.upgrade(str(migrated := roost.folder / "migrated.db"))

    assert schema_of(roost.home / "roost.db") == schema_of(migrated)


def test_an_older_database_is_copied_and_then_migrated_with_all_that_it_holds(roost):
    roost.home.mkdir()
    database = roost.home / "roost.db"
    migrations.upgrade(str(database), "0001")
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("INSERT INTO projects VALUES (1, ?, 'app')", [str(roost.project)])
        db.execute(
            "INSERT INTO peers (id, project_id, name, generated, workspace, overrides, seen_at)"
            " VALUES (1, 1, 'builder', 0, ?, '[null, null, {}, []]', 0)",
            [str(roost.project)],
        )
        db.execute(
            "INSERT INTO messages (sender_id, recipient_id, state, broadcast, sent_at, text)"
            " VALUES (1, 1, 'accepted', 0, 0, 'from before')"
        )
    before = schema_of(database)

    assert [message["text"] for message in roost.json("--as", "builder", "peers", "inbox")] == ["from before"]
    assert roost.json("--as", "builder", "files", "claim", "a")[0]["peer"] == "builder"
    assert [schema_of(copy) for copy in roost.home.glob("backups/*-upgrade.db")] == [before]
