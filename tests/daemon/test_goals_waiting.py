import json

from probes import refused
from support import wait_until
from workloads import Gate, team_file

SAVED = {"summary": "Pushed", "next_step": "Merge", "artifacts": ["ci.log"]}
IN_CAMEL_CASE = {"summary": "Pushed", "nextStep": "Merge", "artifacts": ["ci.log"]}


def stop_of(roost, id):
    goal = roost.json("goals", "show", id)
    return goal["stop_reason"], goal["resume_when"], goal["checkpoint"]


def test_flags_and_json_say_the_same_in_the_shell_and_in_a_session(roost):
    def shell(*words):
        roost.run("--as", "builder", "goals", *words)

    flags = "--resume-when Green --summary Pushed --next-step Merge --artifact ci.log"
    forms = [
        f"It's running {flags}",
        json.dumps({"stopReason": "It's running", "resumeWhen": "Green", "checkpoint": IN_CAMEL_CASE}),
        json.dumps({"stop_reason": "It's running", "resume_when": "Green", "checkpoint": SAVED}),
    ]
    peer = roost.connect("lead")
    typed = []
    for action, form in zip(("waiting", "blocked", "waiting"), forms, strict=True):
        shell(action, peer.add_goal("in the shell").id, *([form] if form[0] == "{" else form.split()))
        typed.append(f"/goal {action} {peer.add_goal('in a session').id} {form}\n")
    roost.run("--as", "typist", input="".join(typed))
    assert [goal.status for goal in peer.goals()] == ["waiting"] * 2 + ["blocked"] * 2 + ["waiting"] * 2
    assert [stop_of(roost, goal.id) for goal in peer.goals()] == [("It's running", "Green", SAVED)] * 6


def test_invalid_json_neither_stops_a_goal_nor_replaces_its_checkpoint(roost):
    peer = roost.connect("lead")
    id = peer.add_goal("steady").id
    peer.next_goal()
    roost.run("--as", "lead", "goals", "checkpoint", json.dumps(IN_CAMEL_CASE))
    for invalid in (
        "{broken",
        '{"resumeWhen": "no reason"}',
        '{"stopReason": "x", "surprise": 1}',
        '{"stopReason": "x", "checkpoint": {"summary": "new"}, "resumeAfterGoal": "g99"}',
        json.dumps({"stopReason": "x", "checkpoint": {"summary": "new", "artifacts": ["a"] * 21}}),
    ):
        failed = roost.run("--as", "lead", "goals", "waiting", invalid, status=None)
        assert failed.returncode in (1, 2) and "Traceback" not in failed.stderr
    assert (peer.goal(id).status, stop_of(roost, id)) == ("active", (None, None, SAVED))


def test_a_waiting_goal_resumes_once_at_a_time_on_a_message_or_when_a_goal_or_team_ends(roost):
    peer, other, gate = roost.connect("builder"), roost.connect("other"), Gate(roost)
    id, awaited = peer.add_goal("wait").id, peer.add_goal("awaited").id
    peer.next_goal()
    other.run_team(team_file(roost, "ci", test=gate.command))

    def wait(*options):
        assert roost.json("--as", "builder", "goals", "waiting", "for CI", *options)["status"] == "waiting"

    causes = (
        (["--on-message"], lambda: other.send("builder", "CI is green")),
        (["--on-goal", awaited], lambda: other.cancel_goal(awaited)),
        (["--on-team", "ci"], gate.let_through),
    )
    for options, cause in causes:
        wait(*options)
        peer.send("other", "unrelated")
        assert peer.goal(id).status == "waiting"
        cause()
        wait_until(lambda: peer.goal(id).status == "active", options)
    for options in (["--for", "1s"], ["--at", "2020-01-01T00:00:00Z"]):
        wait(*options)
        if "--for" in options:
            roost.kill_daemon()
        wait_until(lambda: peer.goal(id).status == "active", options)

    goal = peer.goal(id)
    assert [past.event for past in goal.history] == ["added", "started", *["waiting", "resumed", "started"] * 5]
    assert (goal.owner, goal.tokens_used) == ("builder", None)


def test_a_dead_owners_goal_is_recovered_with_its_checkpoint_and_its_late_word_is_refused(roost):
    heir, session = roost.connect("heir"), roost.hold("first")
    id = heir.add_goal("port the parser").id
    roost.run("--as", "first", "goals", "next")
    roost.run("--as", "first", "goals", "checkpoint", "Half done")
    with refused("NOT_OWNER"):
        heir.recover_goal(id)

    session.kill()
    wait_until(heir.abandoned_goals)

    assert [(goal["id"], goal["status"]) for goal in roost.json("goals", "recover")] == [(id, "paused")]
    taken = heir.recover_goal(id)
    assert (taken.status, taken.owner, taken.checkpoint.summary) == ("paused", "heir", "Half done")
    assert heir.resume_goal().status == "active"
    for late in (["complete", id], ["checkpoint", id, "stale"], ["recover", id]):
        assert roost.error("--as", "first", "goals", *late)["code"] == "NOT_OWNER"
    assert heir.complete_goal().checkpoint.summary == "Half done"
