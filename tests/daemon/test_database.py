"""What is acknowledged is on disk, a failed write says so, and a bad database is left as it is."""

import contextlib
import os
import sqlite3

import psutil
import pytest

from daemon_clock import DAY, Clock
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


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="limits another process's file size")
def test_a_death_that_could_not_be_stored_is_tried_again_though_the_clock_is_set_back(roost):
    clock = Clock(roost)
    me, held, daemon = roost.connect("me"), roost.hold("held"), psutil.Process(clock.daemon.pid)
    room = daemon.rlimit(psutil.RLIMIT_FSIZE)
    daemon.rlimit(psutil.RLIMIT_FSIZE, (1, room[1]))
    held.kill()
    held.wait()
    assert [peer.name for peer in me.peers()] == ["held", "me"]

    clock.set(-DAY)
    daemon.rlimit(psutil.RLIMIT_FSIZE, room)
    wait_until(lambda: [peer.name for peer in me.peers()] == ["me"], "the death to be stored")
