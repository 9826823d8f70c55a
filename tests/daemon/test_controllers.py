"""Controller mode, and what a model may control."""

import re

from builds import Build, resource, standing
from probes import finish, python, refused
from support import PATIENCE_SECONDS

ALLOW = "sessions.communication.allow_resource_control"


def next_request(controller):
    text = controller.receive(PATIENCE_SECONDS).text
    return re.search(r"resources grant (q\d+)", text)[1], text


def test_a_controller_is_sent_each_request_and_it_alone_grants_or_refuses_it(roost):
    boss, other = roost.connect("boss"), roost.connect("other")
    roost.run("resources", "set", "deploy", "--controller", "boss")
    first, second, third = (Build(roost, name, "deploy").queued() for name in ("first", "second", "third"))
    assert "boss, the controller of deploy, has not decided" in first.news
    ids, texts = zip(*(next_request(boss) for _ in range(3)), strict=True)
    assert [text.split()[0] for text in texts] == ["first", "second", "third"]
    assert "read _" in texts[0]
    for decide in (other.grant_request, other.refuse_request):
        with refused("NOT_OWNER"):
            decide(ids[0])

    assert boss.grant_request(ids[1]).state == "granted"
    assert boss.grant_request(ids[2]).state == "waiting"
    roost.run("--as", "boss", "resources", "refuse", ids[0], "not", "today")
    status, error = first.failure()
    assert (status, "boss refused deploy: not today" in error) == (125, True)
    with refused("INVALID_STATE"):
        boss.grant_request(ids[0])
    second.started().finish()
    third.started().finish()


def test_requests_wait_and_say_why_while_the_controller_is_offline(roost):
    me, boss = roost.connect("me"), roost.connect("boss")
    me.set_resource("deploy", controller="boss")
    boss.close()
    with refused("TIMED_OUT") as caught:
        me.request("deploy", timeout=0)
    assert "boss, the controller of deploy, is offline" in str(caught.value)
    waiter = Build(roost, "waiter", "deploy").queued()
    assert "is offline" in waiter.news
    assert standing(me, "deploy") == ([], ["waiter"])

    boss = roost.connect("boss")
    mine, _ = next_request(boss)
    boss.grant_request(mine)
    assert me.request("deploy", timeout=0).id == mine
    me.release_resource("deploy")
    waiters, _ = next_request(boss)
    assert boss.receive(0) is None

    me.set_resource("deploy", controller="me")
    assert next_request(me)[0] == waiters
    roost.run("resources", "set", "deploy", "--no-controller")
    waiter.started().finish()


def test_a_model_controls_resources_only_when_the_person_allows_it(roost):
    person, model = roost.connect("person"), roost.connect("model", model=True)
    held = person.request("build")
    for attempt in (
        lambda: person.set_resource("deploy", controller="model"),
        lambda: model.set_resource("build", capacity=2),
        lambda: model.release_resource(held.id),
    ):
        with refused("NOT_ALLOWED"):
            attempt()
    model.request("its-own")
    model.release_resource("its-own")

    roost.run("config", "set", ALLOW, "true")
    person.set_resource("deploy", controller="model")
    waiter = Build(roost, "waiter", "deploy").queued()
    id, _ = next_request(model)
    roost.run("config", "set", ALLOW, "false")
    with refused("NOT_ALLOWED"):
        model.grant_request(id)
    roost.run("config", "set", ALLOW, "true")
    model.grant_request(id)
    waiter.started().finish()


def test_what_runs_inside_a_model_has_a_models_rights_under_any_name_and_options(roost):
    program = """
import json, subprocess, sys
from roost.peers import connect
with connect("model", model=True):
    lines = [["roost", *line.split()] for line in sys.argv[1:]]
    print(json.dumps([subprocess.run(line, capture_output=True).returncode for line in lines]))
"""
    person = roost.connect("person")
    held = person.request("build")
    expected = {
        "--as person resources set build --capacity 2": 1,
        f"--set {ALLOW}=true resources set build --capacity 2": 1,
        f"--as alias resources release {held.id}": 1,
        "--as person resources release build": 1,
        f"--as person resources release {held.id}": 1,
        "--set resources.build.capacity=2 run build -- true": 125,
        "--set resources.build.scope=project run build -- true": 125,
        "--set max_agents=2 --as alias run other -- true": 0,
        "--as person run build -- true": 125,
        "--as alias resources request other": 0,
        "--as alias resources release other": 0,
    }
    assert dict(zip(expected, finish(python(roost, program, *expected)), strict=True)) == expected
    assert (resource(person, "build").capacity, standing(person, "build")) == (1, (["person"], []))


def test_no_setting_leads_around_a_controller(roost):
    person = roost.connect("person")
    person.set_resource("prod", controller="person")
    own_scope = ("--as", "other", "--set", "resources.prod.scope=project")
    roost.run(*own_scope, "run", "prod", "--timeout", "0", "--", "true", status=124)


def test_a_model_cannot_allow_itself_through_a_session_that_it_opens(roost):
    person = roost.connect("person")
    person.set_resource("prod", controller="person")
    inner = (
        "import roost.peers as r, subprocess, sys;"
        "r.connect('kid', settings={'sessions.communication.allow_resource_control': True});"
        "sys.exit(subprocess.call('roost resources set prod --no-controller'.split()))"
    )
    outer = (
        "import roost.peers as r, subprocess; r.connect('model', model=True);"
        f"subprocess.call(['python', '-c', {inner!r}])"
    )
    said = roost.spawn("-c", outer, program="python").communicate()[1].decode()
    assert ("model is a model" in said, resource(person, "prod").controller) == (True, "person")
