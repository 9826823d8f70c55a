"""What is acknowledged is on disk, a failed write says so, and a bad database is left as it is."""

import contextlib
import json
import os
import sqlite3
from pathlib import Path

import psutil
import pytest

from probes import code_of, pipeline, refused, texts
from support import wait_until


def assert_named_and_untouched(roost, cause):
    database = roost.home / "roost.db"
    before = database.read_bytes()
    error = roost.error("peers", "list")
    assert error["code"] == "STORAGE_FAILED"
    assert str(database) in error["message"]
    assert cause in error["message"]
    assert database.read_bytes() == before
    wait_until(lambda: not roost.processes(), "the daemon to exit")


def test_messages_receipts_and_request_keys_survive_a_kill_right_after_the_answer(roost):
    wire = roost.wire(name="me")
    daemon = psutil.Process(roost.daemon_pid())
    sends = [("messages.send", {"to": "me", "text": str(n), "request_key": f"k{n}"}) for n in range(100)]
    answers = pipeline(wire, sends)
    daemon.kill()

    assert pipeline(roost.wire(name="me"), sends) == answers
    stored = [(message["id"], message["text"]) for message in roost.json("--as", "me", "peers", "inbox")]
    assert stored == [(answer["result"]["id"], str(answer["id"])) for answer in answers]


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="limits another process's file size")
def test_a_failed_write_says_so_changes_nothing_and_can_be_retried_once_there_is_room(roost):
    me, wire = roost.connect("me"), roost.wire(name="other")
    me.send("other", "before")
    daemon = psutil.Process(roost.daemon_pid())
    room, events = daemon.rlimit(psutil.RLIMIT_FSIZE), me.events()
    retried = {"to": "me", "text": "retried", "request_key": "k"}

    daemon.rlimit(psutil.RLIMIT_FSIZE, (1, room[1]))
    with refused("STORAGE_FAILED") as caught:
        me.send("other", "lost")
    assert "roost.db" in str(caught.value)
    write, read = pipeline(wire, [("messages.send", retried), ("peers.list", {"all": True})])
    assert code_of(write) == "STORAGE_FAILED"
    assert {peer["name"]: peer["unread"] for peer in read["result"]} == {"me": 0, "other": 1}
    assert me.events() == events

    daemon.rlimit(psutil.RLIMIT_FSIZE, room)
    assert "result" in wire.call("messages.send", **retried)
    assert texts(me.history()) == ["before", "retried"]
    assert roost.daemon_pid() == daemon.pid


def test_a_damaged_or_newer_database_is_named_and_left_byte_for_byte(roost):
    database = roost.home / "roost.db"
    roost.run("--as", "me", "peers", "send", "me", "precious")
    roost.run("daemon", "stop")
    sound = database.read_bytes()

    for damaged in (sound[: len(sound) // 2], b"", b"not a database\n" * 1000):
        database.write_bytes(damaged)
        assert_named_and_untouched(roost, "roost repair")

    database.write_bytes(sound)
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert_named_and_untouched(roost, "newer")
    assert "newer" in roost.error("repair", "--yes")["message"]

    database.write_bytes(sound)
    assert texts(roost.json("--as", "me", "peers", "inbox")) == ["precious"]


def test_a_database_cut_short_under_a_running_daemon_is_not_written_to_again(roost):
    roost.run("daemon", "start")
    os.truncate(roost.home / "roost.db", 4096)
    assert_named_and_untouched(roost, "damaged")


def test_a_daily_backup_is_restored_only_when_the_person_asks_and_its_goals_are_paused(roost):
    database, folder = roost.home / "roost.db", roost.home / "backups"
    roost.run("--as", "me", "peers", "send", "me", "precious")
    for objective in ("active", "queued"):
        roost.run("goals", "add", objective)
    roost.run("--as", "me", "goals", "next")
    assert roost.json("doctor")["database"] == {"problem": None, "backup": None}
    roost.run("daemon", "stop")
    folder.mkdir()
    old = [folder / f"2020010{day}T000000.000000Z-daily.db" for day in range(1, 8)]
    for file in old:
        file.write_bytes(database.read_bytes())

    roost.run("daemon", "start")
    wait_until(lambda: not old[0].exists(), "the oldest backup to make way")
    *others, backup = sorted(folder.iterdir())
    assert (others, backup.stat().st_mode & 0o777) == (old[1:], 0o600)
    assert str(backup) in roost.run("doctor").stdout
    assert "is sound" in roost.error("repair", "--yes")["message"]

    roost.run("--as", "me", "peers", "send", "me", "lost")
    roost.kill_daemon()
    database.write_bytes(damaged := database.read_bytes()[:100] + b"damage" * 1000)
    log = (roost.home / "roost.db-wal").read_bytes()
    (folder / "20990101T000000.000000Z-daily.db").write_bytes(b"not a database\n" * 1000)
    assert roost.error("repair", "--yes", env={"CLAUDECODE": "1"})["code"] == "NOT_ALLOWED"
    assert "would be lost" in roost.error("repair", status=2)["message"]
    assert database.read_bytes() == damaged

    repaired = roost.json("repair", "--yes")
    assert (repaired["restored"], database.stat().st_mode & 0o777) == (str(backup), 0o600)
    assert [Path(repaired["kept"] + suffix).read_bytes() for suffix in ("", "-wal")] == [damaged, log]
    assert texts(roost.json("--as", "me", "peers", "inbox")) == ["precious"]
    assert [goal["status"] for goal in roost.json("goals", "list")] == ["paused", "paused"]
    roost.run("goals", "resume", "g2")
    roost.run("daemon", "restart")
    assert [goal["status"] for goal in roost.json("goals", "list")] == ["paused", "queued"]


def test_an_export_has_all_of_a_project_over_many_pages_and_no_token_or_mail_of_another(roost):
    (elsewhere := roost.folder / "other").mkdir()
    roost.run("--as", "stranger", "peers", "send", "stranger", "foreign", cwd=elsewhere)
    roost.run("goals", "add", "foreign", cwd=elsewhere)
    roost.run("goals", "add", "ours")
    me, sent = roost.connect("me"), [f"{n} {'x' * 10_000}" for n in range(60)]
    for text in sent:
        me.send("me", text)
    me.receive()
    with contextlib.closing(sqlite3.connect(roost.home / "roost.db")) as connection:
        (token,) = connection.execute("SELECT session FROM peers WHERE name = 'me'").fetchone()

    exported = roost.run("export").stdout
    lines = [json.loads(line) for line in exported.splitlines()]
    assert [line["row"]["text"] for line in lines if line["table"] == "messages"] == sent
    assert [line["row"]["objective"] for line in lines if line["table"] == "goals"] == ["ours"]
    assert [line["row"]["goal_id"] for line in lines if line["table"] == "goal_history"] == [2]
    assert [word for word in (token, "foreign", "stranger") if word in exported] == []
