"""Whose turn it is: order, units, several resources at once, nesting and scope."""

import re

from builds import SCRIPT, Build, grants_in_order, resource, standing, wait_for_standing, write_settings
from probes import folder, refused, repository_with_worktree


def test_commands_take_turns_in_order_of_arrival_and_a_waiter_says_what_it_waits_for(roost):
    me = roost.connect("me")
    first = Build(roost, "first", "build").started()
    second, third, fourth = (Build(roost, name, "build").queued() for name in ("second", "third", "fourth"))

    assert re.search(r"place 2: build is held by first \(q1, running `sh -c .*read _'`\) for \d+\w+", third.news)
    build = resource(me, "build")
    assert (build.capacity, build.in_use, build.scope) == (1, 1, "machine")
    assert build.holders[0].pid == int(first.said)
    assert [request.place for request in build.queue] == [1, 2, 3]
    assert re.search(r"build: 1 of 1 in use\n +q1 +holds +1 +first .*\n +q2 +waits", roost.run("resources").stdout)

    first.finish()
    assert standing(me, "build") == (["second"], ["third", "fourth"])
    for each in (second, third, fourth):
        each.started().finish()
    assert grants_in_order(me) == ["first", "second", "third", "fourth"]
    assert standing(me, "build") == ([], [])


def test_small_requests_never_starve_a_large_one(roost):
    me = roost.connect("me")
    roost.run("resources", "set", "cpu", "--capacity", 4)
    one, two = Build(roost, "one", "cpu").started(), Build(roost, "two", "cpu", "--units", 2).started()
    large = Build(roost, "large", "cpu=4").queued()
    small = Build(roost, "small", "cpu").queued()
    assert resource(me, "cpu").in_use == 3

    two.finish()
    assert standing(me, "cpu") == (["one"], ["large", "small"])
    one.finish()
    assert standing(me, "cpu") == (["large"], ["small"])
    large.started().finish()
    small.started().finish()


def test_a_changed_capacity_interrupts_nobody(roost):
    me = roost.connect("me")
    me.set_resource("cpu", capacity=4)
    large = Build(roost, "large", "cpu=4").started()
    small = Build(roost, "small", "cpu").queued()
    assert me.set_resource("cpu", capacity=2).in_use == 4
    assert standing(me, "cpu") == (["large"], ["small"])
    assert "capacity, 2" in roost.run("run", "cpu=3", "--", "true", status=125).stderr
    me.set_resource("cpu", capacity=5)
    small.started().finish()
    large.finish()


def test_several_resources_are_granted_all_at_once_or_not_at_all(roost):
    me = roost.connect("me")
    me.request("disk")
    both = Build(roost, "both", "cpu,disk").queued()
    reverse = Build(roost, "reverse", "disk", "cpu").queued()
    assert standing(me, "cpu") == ([], ["both", "reverse"])
    roost.run("--as", "other", "run", "unrelated", "--", "true")

    me.release_resource("disk")
    assert standing(me, "cpu") == standing(me, "disk") == (["both"], ["reverse"])
    both.started().finish()
    reverse.started().finish()

    with refused("TOO_LARGE"):
        me.request({"cpu": 1, "disk": 2})
    assert standing(me, "cpu") == ([], [])


def test_a_build_that_asks_for_its_own_resource_again_passes_through_the_queue(roost):
    me = roost.connect("me")
    scrubbed = "env -u ROOST_GRANTS roost --as inner run build -- roost run build -- echo scrubbed"
    orphaned = "( (read _ <&3; exec roost run build -- echo orphaned) & ) 3<&0"
    script = f"{SCRIPT}; {scrubbed}; {orphaned} | cat; read _"
    outer = Build(roost, "outer", "build", script=script).started()
    waiter = Build(roost, "waiter", "build").queued()
    for expected in ("scrubbed", "orphaned"):
        outer.proceed()
        assert outer.started().said == expected
        assert standing(me, "build") == (["outer"], ["waiter"])
    outer.finish()
    waiter.started().finish()


def test_a_nested_request_goes_ahead_of_a_waiter_that_is_waiting_for_its_parent(roost):
    me = roost.connect("me")
    me.set_resource("cpu", capacity=3)
    outer = Build(roost, "outer", "cpu", script=f"{SCRIPT}; roost --as inner run cpu=2 -- sh -c '{SCRIPT}'").started()
    large = Build(roost, "large", "cpu=3").queued()
    outer.proceed()
    outer.started()
    assert standing(me, "cpu") == (["outer", "inner"], ["large"])
    assert resource(me, "cpu").in_use == 2
    outer.finish()
    large.started().finish()


def test_a_waiter_whose_enclosing_grant_ends_waits_for_those_units_too(roost):
    me, lender = roost.connect("me"), roost.connect("lender")
    me.request({"disk": 1, "net": 1})
    lender.request("cpu")
    borrower = Build(roost, "lender", "cpu,disk").queued()
    outer = Build(roost, "outer", "gpu", script="roost --as inner run gpu,net -- sleep 600 & read _").queued()
    assert standing(me, "cpu") == (["lender"], [])

    lender.release_resource("cpu")
    outer.finish()
    assert [standing(me, "cpu"), standing(me, "gpu")] == [([], ["lender"]), ([], ["inner"])]
    me.release_resource("disk")
    borrower.started()
    assert [standing(me, "cpu"), standing(me, "gpu")] == [(["lender"], []), (["inner"], [])]


def test_the_request_that_would_close_a_deadlock_is_refused_with_the_cycle(roost):
    me = roost.connect("me")
    ring = {"ann": ("red", "green"), "bob": ("green", "blue"), "cat": ("blue", "red")}
    ann, bob, cat = (
        Build(roost, peer, held, script=f"{SCRIPT}; exec roost --as {peer} run {wanted} -- echo inner").started()
        for peer, (held, wanted) in ring.items()
    )
    for each in (ann, bob):
        each.proceed()
        each.queued()
    cat.proceed()
    status, error = cat.failure()
    assert status == 125
    assert re.search("deadlock.*red, held by ann.*green, held by bob.*blue, held by cat", error)
    assert [bob.started().said, ann.started().said] == ["inner", "inner"]
    wait_for_standing(me, "red", [])


def test_a_resource_is_the_machines_unless_the_settings_scope_it_to_a_project(roost):
    write_settings(roost.home / "config.toml", '[resources.database]\nscope = "project"\n')
    linked = repository_with_worktree(roost)
    here, worktree = roost.connect("here"), roost.connect("worktree", linked)
    elsewhere = roost.connect("elsewhere", folder(roost, "other"))
    here.request({"database": 1, "build": 1})

    assert elsewhere.request("database", timeout=0).state == "granted"
    assert (resource(elsewhere, "database").scope, standing(elsewhere, "database")) == ("project", (["elsewhere"], []))
    for client, name in ((elsewhere, "build"), (worktree, "database")):
        with refused("TIMED_OUT"):
            client.request(name, timeout=0)
    assert elsewhere.set_resource("database", capacity=3).capacity == 3
    assert resource(here, "database").capacity == 1


def test_a_repositorys_file_defines_its_own_resources_and_never_the_machines(roost):
    write_settings(roost.home / "config.toml", "[resources.build]\ncapacity = 2\n")
    file = roost.project / ".roost/config.toml"
    write_settings(file, '[resources.own]\nscope = "project"\ncapacity = 3\n[resources.build]\nenv = "SLOT"\n')
    roost.run("trust")
    me, elsewhere = roost.connect("me"), roost.connect("elsewhere", folder(roost, "other"))
    assert [(each.name, each.scope, each.capacity) for each in me.resources()] == [
        ("build", "machine", 2),
        ("own", "project", 3),
    ]
    assert resource(elsewhere, "own") is None

    elsewhere.request({"build": 2, "new": 1})
    for name, line in (("build", "capacity = 9"), ("build", 'scope = "project"'), ("new", 'values = ["a", "b"]')):
        write_settings(file, f"[resources.{name}]\n{line}\n")
        roost.run("trust")
        roost.run("--as", "other", "run", name, "--timeout", 0, "--", "true", status=124)
        assert "is ignored" in roost.run("config", "get", "max_agents").stderr

    file.unlink()
    assert me.set_resource("build", capacity=5).capacity == 5
    assert me.set_resource("build", reset=True).capacity == 2
