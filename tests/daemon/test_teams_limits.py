from support import PATIENCE_SECONDS
from workloads import Gate, team_file


def check_limit(me, gate, limit, tasks):
    """Exactly `limit` commands wait at the gate, and no more ever run at once."""
    gate.wait_for(limit)
    assert len(me.live_runs()) == limit
    gate.let_through(tasks)
    assert {me.wait_team(team.name).status for team in me.teams()} == {"completed"}
    assert (gate.most_at_once(), len(gate.left())) == (limit, tasks)


def test_the_thread_limit_counts_the_lead_and_is_reached_but_never_passed(roost):
    me = roost.connect("watcher")
    cases = [
        ([], [], 8),
        (["--set", "features.multiAgentV2.maxConcurrentThreadsPerSession=4"], ["--jobs", 20], 3),
        (["--set", "teams.max_teammates=4"], [], 4),
        ([], ["--jobs", 2], 2),
    ]
    for settings, options, limit in cases:
        gate = Gate(roost, f"gate{limit}")
        roost.run(*settings, "team", "run", team_file(roost, "wide", **gate.tasks(20)), "--detach", *options)
        check_limit(me, gate, limit, 20)


def test_two_teams_of_one_lead_share_its_limit(roost):
    me, gate = roost.connect("lead", settings={"max_agents": "4"}), Gate(roost)
    me.run_team(team_file(roost, "first", **gate.tasks(6)), jobs=2)
    gate.wait_for(2)
    me.run_team(team_file(roost, "second", **gate.tasks(6)))
    check_limit(me, gate, 3, 12)


def test_leads_have_limits_of_their_own_within_the_machines(roost):
    roost.run("config", "set", "teams.max_machine_threads", 3)
    gate = Gate(roost)
    for name in ("first", "second"):
        roost.run("--set", "max_agents=3", "team", "run", team_file(roost, name, **gate.tasks(5)), "--detach")
    check_limit(roost.connect("watcher"), gate, 3, 10)


def test_with_max_agents_1_teams_are_refused_and_with_2_failures_free_the_only_thread(roost):
    file = team_file(roost, "solo", crash="kill -9 $$", missing="no-such-program", last="touch ran")
    error = roost.error("--set", "max_agents=1", "team", "run", file)
    assert error["code"] == "BUDGET_EXHAUSTED"
    assert "max_agents" in error["message"]
    assert roost.json("team") == []
    assert not (roost.project / "ran").exists()

    team = roost.json("--set", "max_agents=2", "team", "run", file, status=1)
    assert team["counts"] == {"failed": 2, "completed": 1}


def test_tasks_that_all_wait_for_teams_of_their_own_neither_deadlock_nor_pass_the_limit(roost):
    me, gate = roost.connect("lead", settings={"max_agents": "3"}), Gate(roost)
    inner = f"roost team run --name $ROOST_TASK_ID {team_file(roost, 'inner', **gate.tasks(3))}"
    me.run_team(team_file(roost, "outer", a=inner, b=inner, c=inner))
    gate.wait_for(2)
    gate.let_through(9)
    assert me.wait_team("outer").status == "completed"
    assert (gate.most_at_once(), len(gate.left())) == (2, 9)


def test_a_team_that_runs_itself_stops_at_max_depth(roost):
    file = team_file(roost, "again", recurse="echo >> levels; roost team run again.json")
    team = roost.json("team", "run", file, status=1)
    assert (roost.project / "levels").read_text() == "\n\n"
    assert "teams.max_depth" in team["tasks"][0]["output"]


def test_a_task_that_detaches_a_team_and_then_waits_for_it_does_not_deadlock(roost):
    me = roost.connect("lead", settings={"max_agents": "2"})
    inner = team_file(roost, "inner", leaf="true")
    me.run_team(team_file(roost, "outer", parent=f"roost team run {inner} --detach && roost team wait inner"))
    ended = me.wait_team("outer", timeout=PATIENCE_SECONDS)
    assert ended, me.team("inner").tasks
    assert ended.status == "completed"
