"""Grants that a peer holds without a command."""

from builds import Build, resource, standing, wait_for_standing, write_settings
from daemon_clock import Clock
from probes import finish, park, refused
from support import PATIENCE_SECONDS, wait_until


def ask(roost, peer, *options):
    return roost.spawn("--as", peer, "resources", "request", "staging", "--json", *options)


def test_a_peer_that_holds_a_grant_gets_it_again_and_its_commands_pass_through(roost):
    held = finish(ask(roost, "holder", "--reason", "migrating"))
    assert finish(ask(roost, "holder", "--reason", "migrating"))["id"] == held["id"]
    assert roost.run("--as", "holder", "run", "staging", "--", "echo", "through").stdout == "through\n"


def test_a_grant_lasts_until_release_and_a_retry_after_a_time_out_keeps_its_place(roost):
    me = roost.connect("me")
    held = finish(ask(roost, "holder", "--reason", "migrating"))
    error = finish(ask(roost, "early", "--wait", "10ms"), status=124)["error"]
    assert error["code"] == "TIMED_OUT"
    assert "holder" in error["message"] and "migrating" in error["message"]
    assert standing(me, "staging") == (["holder"], [])
    late = ask(roost, "late")
    wait_for_standing(me, "staging", ["holder"], ["late"])
    early = ask(roost, "early")
    wait_for_standing(me, "staging", ["holder"], ["early", "late"])

    with refused("NOT_FOUND"):
        me.release_resource("staging")
    roost.run("--as", "holder", "resources", "release", "staging")
    assert finish(early)["state"] == "granted"
    with refused("INVALID_STATE"):
        me.release_resource(held["id"])

    roost.run("--as", "late", "resources", "cancel", "staging")
    assert "cancelled" in finish(late, status=1)["error"]["message"]
    assert standing(me, "staging") == (["early"], [])


def test_the_wait_is_limited_by_the_settings_and_cancelling_gives_up_a_kept_place(roost):
    me = roost.connect("me")
    hasty = roost.connect("hasty", settings={"sessions.communication.resource_wait_timeout_ms": 10})
    me.request("staging")
    with refused("TIMED_OUT"):
        hasty.request("staging")
    assert hasty.cancel_request("staging").state == "cancelled"
    ask(roost, "late")
    wait_for_standing(me, "staging", ["me"], ["late"])
    ask(roost, "hasty")
    wait_for_standing(me, "staging", ["me"], ["late", "hasty"])


def test_a_peers_grants_end_with_its_session_but_its_commands_keep_theirs(roost):
    me, session = roost.connect("me"), roost.hold("holder")
    finish(ask(roost, "holder"))
    build = Build(roost, "holder", "build").started()
    session.kill()
    assert me.request("staging", timeout=PATIENCE_SECONDS).state == "granted"
    assert standing(me, "build") == (["holder"], [])

    me.release_resource(resource(me, "build").holders[0].id)
    assert me.request("build", timeout=0).state == "granted"
    build.finish()
    assert standing(me, "build") == (["me"], [])


def test_unrelated_terminals_do_not_share_a_grant(roost):
    roost.run("resources", "request", "printer")
    roost.run("run", "printer", "--timeout", 0, "--", "true", status=124)


def test_peers_that_would_wait_for_each_other_are_told_so(roost):
    ann, bob = roost.connect("ann"), roost.connect("bob")
    ann.request("red")
    bob.request("staging")
    waiting = ask(roost, "ann")
    wait_for_standing(ann, "staging", ["bob"], ["ann"])
    with refused("DEADLOCK") as caught:
        bob.request("red")
    assert "red, held by ann" in str(caught.value) and "staging, held by bob" in str(caught.value)
    bob.close()
    assert finish(waiting)["state"] == "granted"


def test_a_waiter_learns_without_asking_of_its_peers_grant_of_a_new_holder_and_of_a_capacity_in_a_file(roost):
    me, own, later = roost.connect("me"), roost.wire(name="ann"), roost.wire(name="bob")
    me.request("staging")
    own.call("resources.request", resources={"staging": 1})
    build = Build(roost, "ann", "staging").queued()
    id = later.call("resources.request", resources={"staging": 1})["result"]["id"]

    me.release_resource("staging")
    build.started()
    news = later.call("resources.wait", id=id, news=True, wait=None)["result"]
    assert (news["place"], "held by ann" in news["reason"]) == (1, True)

    write_settings(roost.home / "config.toml", "[resources.staging]\ncapacity = 2\n")
    assert later.call("resources.wait", id=id, wait=None)["result"]["state"] == "granted"


def test_a_report_of_a_kill_frees_no_grant_whose_command_is_alive_and_yet_to_start(roost):
    me, wire = roost.connect("me"), roost.wire(name="ann")
    commands = {name: roost.spawn("-S", "-c", "input()", program="python") for name in ("alive", "dead")}
    ids = [
        wire.call("resources.request", resources={name: 1}, pid=each.pid)["result"]["id"]
        for name, each in commands.items()
    ]
    wire.call("resources.ended", id=ids[0], killed=True)
    commands["dead"].kill()
    wait_until(lambda: not resource(me, "dead").holders)
    assert standing(me, "alive") == (["ann"], [])


def test_a_settings_file_that_an_editor_has_half_saved_refuses_no_waiter(roost):
    write_settings(file := roost.home / "config.toml", "resources.cpu.capacity = 2\n")
    clock, me, waiter = Clock(roost, still=True), roost.connect("me"), roost.wire(name="ann")
    me.request("cpu")
    id = waiter.call("resources.request", resources={"cpu": 2})["result"]["id"]
    park(waiter, "resources.wait", id=id, news=True)
    clock.set(10)
    me.peers()
    assert waiter.read()["result"]["state"] == "waiting"

    with file.open("w") as emptied:
        me.peers()
        me.peers()
        emptied.write("resources.cpu.capacity = 3\n")
    clock.set(20)
    answer = waiter.call("resources.wait", id=id, wait=None)
    assert answer.get("error") is None
    assert answer["result"]["state"] == "granted"
