import json

from probes import refused, texts
from support import PATIENCE_SECONDS, is_alive, wait_until
from workloads import Gate, Tree, lines, statuses, team_file


def test_an_open_team_takes_tasks_passes_on_results_and_keeps_a_server_until_shutdown(roost):
    me = roost.connect("lead")
    roost.run("team", "create", "chores")
    roost.run("tasks", "add", "chores", "serve", "--run", "sleep 600 & echo $!")
    roost.run("tasks", "add", "chores", "use", "--after", "serve", "--", "printenv", "ROOST_RESULTS")

    team = roost.json("team", "wait", "chores")
    serve, use = team["tasks"]
    assert team["status"] == "running"
    assert json.loads(use["output"]) == {"serve": serve["output"]}
    assert is_alive(int(serve["output"]))
    with refused("NAME_IN_USE"):
        me.add_task("use", "true")
    assert me.receive(timeout=0) is None

    assert roost.json("team", "shutdown", "chores")["status"] == "completed"
    assert not is_alive(int(serve["output"]))
    assert texts(iter(lambda: me.receive(timeout=0), None)) == ["Team chores completed: 2 completed."]
    with refused("INVALID_STATE"):
        me.add_task("late", "true", team="chores")


def test_a_task_is_cancelled_with_its_tree_and_retried_in_a_running_and_an_ended_team(roost):
    me, tree, gate = roost.connect("lead"), Tree(roost), Gate(roost)
    file = team_file(
        roost,
        "mixed",
        held=gate.command,
        tree={"run": f"[ -e mended ] && exit; {tree.command}", "retries": 3},
        child={"run": "true", "after": ["tree"]},
        claims={"run": "true", "verify": "test -e proof"},
        trusts={"run": "true", "after": ["claims"]},
    )
    me.run_team(file)
    tree.wait_until_grown()

    assert roost.json("tasks", "cancel", "tree")["status"] == "cancelled"
    assert tree.living() == []
    assert me.task("child").status == "skipped"
    with refused("INVALID_STATE"):
        me.retry_task("child")
    (roost.project / "mended").touch()
    roost.run("tasks", "retry", "tree")
    gate.let_through()
    done = dict.fromkeys(("held", "tree", "child"), "completed")
    assert statuses(roost.json("team", "wait", status=1)) == done | {"claims": "failed", "trusts": "skipped"}

    (roost.project / "proof").touch()
    roost.run("tasks", "retry", "claims")
    ended = me.wait_team("mixed")
    assert (ended.status, [task.attempts for task in ended.tasks]) == ("completed", [1, 2, 1, 2, 1])


def test_a_running_task_is_a_peer_that_can_be_messaged(roost):
    me, gate = roost.connect("lead"), Gate(roost)
    me.run_team(team_file(roost, "talk", listener=f"{gate.command}; roost peers inbox; roost peers send lead heard"))
    gate.wait_for(1)
    me.send(me.task("listener").peer, "use port 81")
    gate.let_through()

    (task,) = me.wait_team().tasks
    assert "use port 81" in task.output
    assert task.peer is None
    assert me.receive(timeout=0).text == "heard"


def test_resume_leaves_out_a_models_task_that_was_never_approved(roost):
    me, agent = roost.connect("me"), roost.connect("agent", model=True)
    agent.run_team(None, name="open")
    me.add_task("flaky", "test -e mended")
    me.wait_team()
    with agent:
        agent.add_task("proposed", "touch ran")
    me.cancel_task("proposed")
    me.shutdown_team("open")
    (roost.project / "mended").touch()

    roost.run("team", "resume", "open", "--detach")

    ended = me.wait_team("open", timeout=PATIENCE_SECONDS)
    assert [task.status for task in ended.tasks] == ["completed", "cancelled"]
    assert roost.error("team", "resume", "open")["code"] == "INVALID_STATE"
    assert not (roost.project / "ran").exists()


def test_two_leads_come_to_share_the_machine_evenly_and_leave_no_thread_idle(roost):
    roost.run("config", "set", "teams.max_machine_threads", 4)
    first, second = roost.connect("first"), roost.connect("second")
    early, late = Gate(roost, "early"), Gate(roost, "late")
    # A host has no claim on a thread until it has started.
    second.run_team(None, name="late")
    second.add_task("warm", "true")
    second.wait_team("late")
    first.run_team(team_file(roost, "early", **early.tasks(12)))
    early.wait_for(4)
    for id, command in late.tasks(3).items():
        second.add_task(id, command, team="late")

    early.let_through(3)
    late.wait_for(2)
    early.wait_for(5)
    assert sorted(run.peer for run in first.live_runs()) == ["first", "first", "second", "second"]

    late.let_through(3)
    assert second.wait_team("late").counts == {"completed": 4}
    early.wait_for(7)
    assert early.most_at_once() == len(first.live_runs()) == 4


def test_lowering_a_limit_interrupts_nothing_and_stops_new_starts(roost):
    me, gate = roost.connect("lead"), Gate(roost)
    roost.run("config", "set", "max_agents", 4)
    me.run_team(team_file(roost, "wide", **gate.tasks(6)))
    gate.wait_for(3)

    roost.run("config", "set", "max_agents", 2)
    gate.let_through(2)
    wait_until(lambda: me.team().counts.get("completed") == 2)
    assert me.team().counts == {"completed": 2, "running": 1, "pending": 3}
    gate.let_through(4)

    assert [task.attempts for task in me.wait_team().tasks] == [1] * 6
    assert [line[0] for line in lines(roost.folder / "gate.journal")[6:]] == list("+-+-+-")
