import signal

from support import read_line, wait_until
from workloads import Gate, Tree, host_of, lines


def test_a_worker_gives_each_objective_to_its_command_in_queue_order(roost):
    me = roost.connect("planner")
    awkward = me.add_goal("it's `date` and $(id)\nsecond line 🐦")
    large = me.add_goal("x" * 200_000, after=[awkward.id], front=True)
    script = 'cat > "$ROOST_GOAL_ID"; echo "$ROOST_GOAL_ID" >> order; echo "did $ROOST_GOAL_ID"'

    done = roost.run("goals", "work", "--", "sh", "-c", script)

    assert lines(roost.project / "order") == [awkward.id, large.id]
    for goal in (awkward, large):
        assert (roost.project / goal.id).read_text() == goal.objective + "\n"
        assert me.goal(goal.id).status == "complete"
        assert f"did {goal.id}" in done.stdout
    assert roost.run("goals", "logs", large.id).stdout == f"did {large.id}\n"


def test_a_command_that_does_not_exist_is_refused_before_any_goal_is_taken(roost):
    me = roost.connect("planner")
    untouched = me.add_goal("waits")
    assert "no-such-program" in roost.error("goals", "work", "--", "no-such-program")["message"]
    assert untouched in me.goals()


def test_a_goal_that_keeps_failing_is_blocked_and_the_worker_moves_on_and_exits_1(roost):
    me = roost.connect("planner")
    bad = me.add_goal("bad").id
    dependant, good = me.add_goal("dependant", after=[bad]).id, me.add_goal("good").id
    script = 'read goal; echo $goal >> tries; echo "try $(grep -c $goal tries)" >&2; [ $goal != bad ]'

    roost.run("goals", "work", "--", "sh", "-c", script, status=1)

    assert lines(roost.project / "tries") == ["bad", "bad", "bad", "good"]
    assert [me.goal(id).status for id in (bad, dependant, good)] == ["blocked", "queued", "complete"]
    assert me.goal(bad).output == "try 3\n"
    assert [run.exit_code for run in me.goal_runs(bad)] == [1, 1, 1]
    assert [notice.kind for notice in me.notices()] == ["goal_blocked"]

    me.resume_goal(bad)
    assert me.notices() == []
    roost.run("goals", "work", "--attempts", 2, "--", "sh", "-c", script, status=1)
    assert lines(roost.project / "tries")[4:] == ["bad", "bad"]


def test_workers_share_a_queue_and_run_each_goal_once_across_a_daemon_crash(roost):
    me, gate = roost.connect("planner"), Gate(roost)
    ids = [me.add_goal(f"goal {number}").id for number in range(20)]
    workers = [me.start_worker(["sh", "-c", gate.command]) for _ in range(2)]
    gate.wait_for(2)
    assert {goal.owner for goal in me.goals()[:2]} == {worker.peer for worker in workers}

    roost.kill_daemon()
    gate.let_through(len(ids))

    assert [me.worker(worker.id, wait=None).state for worker in workers] == ["done", "done"]
    assert sorted(gate.arrived()) == sorted(ids)
    assert gate.most_at_once() == 2
    assert {goal.status for goal in me.goals(all=True)} == {"complete"}


def test_a_following_worker_obeys_edit_pause_and_cancel_until_it_is_stopped(roost):
    me, gate = roost.connect("planner"), Gate(roost)
    roost.run("goals", "work", "--follow", "--detach", "--", "sh", "-c", f"cat >> seen; {gate.command}")
    id = me.add_goal("first wording").id
    gate.wait_for(1)
    me.edit_goal(id, objective="second wording")
    gate.wait_for(2)
    me.pause_goal(id)
    wait_until(lambda: not me.live_runs())
    me.resume_goal(id)
    gate.wait_for(3)
    last = me.add_goal("last").id
    me.cancel_goal(id)
    gate.wait_for(4)

    assert [worker["state"] for worker in roost.json("goals", "stop")] == ["stopped"]

    assert lines(roost.project / "seen") == ["first wording", "second wording", "second wording", "last"]
    assert [run.state for run in me.goal_runs(id)] == ["stopped"] * 3
    assert [(goal.id, goal.status, goal.owner) for goal in me.goals()] == [(last, "queued", None)]
    assert me.workers() == roost.json("goals", "stop") == []


def test_ctrl_c_ends_a_workers_whole_tree_and_puts_its_goal_back(roost):
    me, tree = roost.connect("planner"), Tree(roost)
    id = me.add_goal("endless").id
    worker = roost.spawn("goals", "work", "--", "sh", "-c", tree.command)
    assert "endless" in read_line(worker)
    tree.wait_until_grown()

    worker.send_signal(signal.SIGINT)

    assert worker.wait() == 130
    assert tree.living() == []
    assert (me.goal(id).status, me.goal(id).owner) == ("queued", None)


def test_the_goal_of_a_killed_worker_waits_until_it_is_resumed(roost):
    me, gate = roost.connect("planner"), Gate(roost)
    id = me.add_goal("long").id
    worker = roost.spawn("goals", "work", "--", "sh", "-c", gate.command)
    gate.wait_for(1)
    [command] = (host := host_of(me)).children()

    host.kill()

    assert worker.wait() == 1
    assert command not in roost.processes()
    assert me.goal(id).status == "paused"
    assert f"roost goals resume {id}" in me.notices()[0].text
    roost.run("goals", "resume", id)
    roost.run("goals", "work", "--", "true")
    assert [run.state for run in me.goal_runs(id)] == ["interrupted", "succeeded"]


def test_a_command_may_complete_its_own_goal_and_go_on(roost):
    me = roost.connect("planner")
    id = me.add_goal("self-reporting").id
    roost.run("goals", "work", "--", "sh", "-c", "roost goals complete && touch went-on; exit 3")
    assert (roost.project / "went-on").exists()
    assert (me.goal(id).status, len(me.goal_runs(id))) == ("complete", 1)
