"""Names are durable, and a session lasts exactly as long as its process."""

import contextlib
import os
import signal
import sqlite3

import psutil

from probes import finish, folder, python, refused, repository_with_worktree, texts
from support import wait_until


def online(client):
    return [peer.name for peer in client.peers()]


def departures(client):
    return [(event.data["name"], event.data["reason"]) for event in client.events() if event.type.endswith("_left")]


def test_a_name_has_one_session_at_a_time_and_outlives_it(roost):
    first = roost.connect("Builder")
    with refused("NAME_IN_USE"):
        roost.connect("builder")
    assert "builder" in roost.run("--as", "BUILDER", status=1).stderr.lower()
    for bad in ("", "9lives", "two words", "a@b", "é", "a\n", "a" * 65):
        with refused("INVALID_PARAMS"):
            first.rename_peer("builder", bad)
    assert roost.connect("a" * 64).name == "a" * 64

    # A command acts for the peer without holding it.
    assert roost.json("--as", "bUILDER", "peers", "send", "builder", "kept")["to"] == "Builder"
    assert departures(first) == []
    first.close()
    second = roost.connect("builder")
    assert (second.name, texts(second.inbox())) == ("Builder", ["kept"])
    assert departures(second) == [("Builder", "goodbye")]


def test_a_command_acts_as_the_named_peer_or_its_session_or_else_as_shell(roost):
    def acting(*options, **env):
        return roost.json(*options, "peers", "whoami", env=env)["name"]

    assert acting() == "shell"
    parent = roost.connect("parent")
    assert (acting(), acting(ROOST_AS="env"), acting("--as", "flag", ROOST_AS="env")) == ("parent", "env", "flag")

    child = "import json, roost.peers\nwith roost.peers.connect() as me: print(json.dumps([me.name, me.inbox()]))"
    parent.send("parent", "private")
    assert finish(python(roost, child, env={"ROOST_AS": "parent"})) == ["parent-2", []]
    assert online(parent) == ["parent"]


def test_a_session_without_a_name_gets_the_alias_or_a_generated_name_that_has_no_mail(roost):
    parent = roost.connect("parent")
    aliased = [roost.connect(settings={"sessions.communication.alias": "scout"}).name for _ in range(2)]
    assert aliased == ["scout", "scout-2"]
    generated = roost.connect()
    parent.send(generated.name, "for the first")
    generated.close()
    successor = roost.connect()
    assert (generated.name, successor.name, successor.inbox()) == ("python-app", "python-app-2", [])


def test_rename_keeps_the_session_and_its_mail(roost):
    me, other = roost.connect("me"), roost.connect("other")
    me.send("other", "kept")
    assert roost.json("peers", "rename", "other", "renamed")["online"]
    assert (other.whoami().name, texts(other.inbox())) == ("renamed", ["kept"])
    assert [event.data["old_name"] for event in me.events() if event.type == "session_peer_updated"] == ["other"]
    with refused("UNKNOWN_PEER"):
        me.send("other", "gone")
    with refused("NAME_IN_USE"):
        me.rename_peer("renamed", "ME")


def test_release_frees_a_name_without_touching_its_mail_or_its_process(roost):
    me, other, held = roost.connect("me"), roost.connect("renamed"), roost.hold("held")
    me.send("renamed", "kept")
    assert roost.json("peers", "release", "renamed")["online"] is False
    successor = roost.connect("renamed")
    with refused("SESSION_ENDED"):
        other.receive(0)
    other.close()
    assert successor.receive(0).text == "kept"

    me.release_peer("held")
    assert held.poll() is None
    assert online(me) == ["me", "renamed"]


def test_a_killed_session_is_offline_even_as_a_zombie_and_a_stopped_or_unconnected_one_stays(roost):
    me, killed, stopped = roost.connect("me"), roost.hold("killed"), roost.hold("stopped")
    wire = roost.wire(name="unconnected")
    assert wire.call("sessions.open", kind="python", name="unconnected")["result"]["peer"]["online"]
    wire.close()
    stopped.send_signal(signal.SIGSTOP)
    killed.kill()
    wait_until(lambda: departures(me))
    assert psutil.Process(killed.pid).status() == psutil.STATUS_ZOMBIE
    assert departures(me) == [("killed", "died")]

    events = me.events()
    assert [peer["name"] for peer in roost.json("peers", "list")] == ["me", "stopped", "unconnected"]
    everyone = {peer["name"]: (peer["online"], peer["phase"]) for peer in roost.json("peers", "list", "--all")}
    assert (everyone["killed"], everyone["stopped"]) == ((False, "offline"), (True, "idle"))
    assert me.events() == events
    with refused("NAME_IN_USE"):
        roost.connect("stopped")
    assert roost.connect("killed").whoami().pid == os.getpid()


def test_a_new_daemon_keeps_the_living_and_drops_the_dead_even_if_their_pid_is_in_use_again(roost):
    me, survivor, dead, reused = roost.connect("me"), *map(roost.hold, ("survivor", "dead", "reused"))
    roost.run("daemon", "stop")
    dead.kill()
    wait_until(lambda: psutil.Process(dead.pid).status() == psutil.STATUS_ZOMBIE)
    reused.kill()
    reused.wait()
    stranger = python(roost, "input()")
    with contextlib.closing(sqlite3.connect(roost.home / "roost.db")) as database, database:
        edit = "UPDATE peers SET process = ? || substr(process, instr(process, ':')) WHERE process LIKE ?"
        assert database.execute(edit, (stranger.pid, f"{reused.pid}:%")).rowcount == 1

    assert [peer["name"] for peer in roost.json("peers", "list")] == ["me", "survivor"]
    assert sorted(departures(me)) == [("dead", "died"), ("reused", "died")]
    assert stranger.poll() is None
    survivor.kill()
    wait_until(lambda: online(me) == ["me"])


def test_worktrees_subfolders_and_symlinks_are_one_project_and_a_clone_is_another(roost):
    linked = repository_with_worktree(roost)
    (alias := roost.folder / "alias").symlink_to(roost.project)
    roost.git("clone", roost.project, clone := roost.folder / "elsewhere/app")
    places = {"main": roost.project, "deep": folder(roost, "linked/src/deep"), "alias": alias, "clone": clone}
    clients = {name: roost.connect(name, path) for name, path in places.items()}

    workspaces = {peer.name: peer.workspace for peer in clients["main"].peers()}
    assert workspaces == {"main": str(roost.project), "alias": str(roost.project), "deep": str(linked)}
    assert online(clients["clone"]) == ["clone"]
    assert clients["clone"].project != clients["main"].project == clients["deep"].project
    with refused("NAME_IN_USE"):
        roost.connect("main", linked)
    clients["deep"].send("alias", "across")
    assert clients["alias"].receive(0).sender == "deep"
    assert roost.json("--path", linked, "--as", "new", "peers", "whoami")["workspace"] == str(linked)
