import pytest

from roost.peers import RoostError
from support import read_line
from workloads import Gate, lines, statuses, team_file


def test_tasks_follow_their_dependencies_and_a_failure_skips_its_dependants_only(roost):
    def task(*after, run="echo $ROOST_TASK_ID >> ran"):
        return {"run": run, "after": after}

    file = team_file(
        roost,
        "build",
        join=task("left", "right"),
        left=task("root"),
        right=task("root"),
        root=task(),
        broken=task(run="echo it broke >&2; [ -e mended ] || exit 7"),
        child=task("broken", "root"),
        grandchild=task("child"),
    )
    shown = roost.run("team", "run", file, status=1).stdout

    assert {"root started", "join completed", "grandchild skipped (broken failed)"} <= set(shown.splitlines())
    assert "it broke" in shown
    assert "\x1b" not in shown
    ran = lines(roost.project / "ran")
    assert (ran[0], sorted(ran[1:3]), ran[3:]) == ("root", ["left", "right"], ["join"])
    team = roost.json("team", "wait", "build", status=1)
    assert [(task["id"], task["status"], task["attempts"], task["output"]) for task in team["tasks"][4:]] == [
        ("broken", "failed", 1, "it broke\n"),
        ("child", "skipped", 0, ""),
        ("grandchild", "skipped", 0, ""),
    ]

    (roost.project / "mended").touch()
    assert roost.json("team", "resume", "build")["counts"] == {"completed": 7}
    assert lines(roost.project / "ran")[4:] == ["child", "grandchild"]


def test_a_task_is_retried_as_often_as_it_asks_and_ended_at_its_timeout(roost):
    third_time = "echo >> $ROOST_TASK_ID; n=$(grep -c '' $ROOST_TASK_ID); echo try $n; [ $n = 3 ]"
    file = team_file(
        roost,
        "flaky",
        enough={"run": third_time, "retries": 5},
        short={"run": third_time, "retries": 1},
        slow={"run": "exec sleep 600", "timeout": "100ms", "retries": 1},
        graceful={"run": "trap 'exit 0' TERM; sleep 600 & wait", "timeout": 0.2},
        killed="kill -9 $$",
    )
    team = roost.json("team", "run", file, status=1)

    assert [(task["status"], task["attempts"]) for task in team["tasks"]] == [
        ("completed", 3),
        ("failed", 2),
        ("failed", 2),
        ("failed", 1),
        ("failed", 1),
    ]
    assert [run["state"] for run in roost.json("tasks", "show", "slow")["runs"]] == ["timed_out"] * 2
    assert not [process for process in roost.processes() if process.environ().get("ROOST_TASK_ID")]
    assert roost.run("tasks", "logs", "flaky", "enough").stdout == "try 1\ntry 2\ntry 3\n"
    assert "enough" in roost.error("tasks", "logs", "enuogh")["message"]


def test_a_detached_team_can_be_watched_waited_for_and_keeps_its_name_while_it_runs(roost):
    gate = Gate(roost)
    file = team_file(
        roost, "file", held=f"echo before; {gate.command}; echo after", later={"run": "true", "after": ["held"]}
    )
    roost.run("team", "run", file, "--name", "nightly", "--detach")
    gate.wait_for(1)
    follower = roost.spawn("tasks", "logs", "held", "--follow")

    assert read_line(follower) == "before"
    assert statuses(roost.json("team", "status", "nightly")) == {"held": "running", "later": "pending"}
    assert roost.json("team", "wait", "--timeout", "10ms", status=124)["tasks"][0]["output"] == "before\n"
    assert roost.error("team", "run", file, "--name", "nightly")["code"] == "NAME_IN_USE"
    assert "nightly" in roost.error("team", "status", "nihgtly")["message"]

    gate.let_through()
    assert roost.json("team", "wait", "nightly")["status"] == "completed"
    assert (read_line(follower), follower.wait()) == ("after", 0)


def test_the_python_client_runs_cancels_and_resumes_a_team_as_its_lead(roost):
    me, gate = roost.connect("lead"), Gate(roost)
    started = me.run_team(team_file(roost, "checks", **gate.tasks(3)), jobs=1)
    assert (started.name, started.lead, started.threads) == ("checks", "lead", 1)
    gate.let_through()
    gate.wait_for(2)
    assert me.wait_team(timeout=0) is None
    assert [run.subject for run in me.live_runs()] == ["task t1 of team checks"]

    assert [task.status for task in me.cancel_team().tasks] == ["completed", "cancelled", "cancelled"]
    me.resume_team()
    gate.let_through(2)
    assert me.wait_team("checks").status == "completed"
    assert gate.arrived() == ["t0", "t1", "t1", "t2"]
    assert [run.state for run in me.task("t1").runs] == ["stopped", "succeeded"]
    assert me.cancel_team().status == me.teams()[0].status == "completed"
    with pytest.raises(RoostError, match="completed"):
        me.resume_team()


def test_a_log_keeps_its_start_and_end_within_a_bound_and_takes_any_bytes(roost):
    me = roost.connect("lead")
    flood = "echo start; yes 0123456789abcdef | head -c 40000000; echo; echo end"
    me.run_team(team_file(roost, "loud", flood=flood, binary=r"printf 'a\377b\033[2J'", reader="cat"))
    loud, binary, reader = me.wait_team().tasks

    assert loud.output.endswith("\nend\n")
    assert len(loud.output) <= 4096
    log = roost.run("tasks", "logs", "flood").stdout
    assert (log[:6], log[-5:], log.count("bytes cut here")) == ("start\n", "\nend\n", 1)
    assert max(path.stat().st_size for path in roost.home.rglob("*")) < 17 * 2**20
    assert binary.output == "a\ufffdb\x1b[2J"
    assert reader.status == "completed"
