import psutil

from checkouts import write
from support import wait_until
from workloads import Gate, lines
from worktrees import begin, branches, history, linked, status

# Each objective is a shell line.
WORK = ("--worktrees", "--attempts", "1", "--", "sh", "-c", 'read -r line; eval "$line"')


def add(roost, line, *options):
    roost.run("goals", "add", *options, "--", line)


def test_a_completed_goal_is_one_commit_and_a_failed_one_is_set_aside_until_it_is_resumed(roost):
    begin(roost, "edited")
    write(roost.project, "edited", text="lead\n")
    add(roost, "cat edited > one")
    add(roost, "echo try >> two", "--verify", 'test "$(grep -c try two)" = 2')
    add(roost, "test ! -e two && roost goals complete --summary Early && cat one one > three")
    roost.run("goals", "work", *WORK, status=1)

    assert [goal["status"] for goal in roost.json("goals", "list", "--all")] == ["complete", "blocked", "complete"]
    report = roost.run("goals", "report").stdout
    assert "1 file changed, 1 insertion(+)" in report
    assert "1 file changed, 2 insertions(+)" in report
    assert (status(roost), history(roost)) == ([" M edited"], [])

    assert roost.json("goals", "merge") == {"merged": ["g1", "g3"], "kept": [], "notes": []}
    assert (status(roost), history(roost)) == ([" M edited"], [["one"], ["three"]])
    (aside,) = branches(roost)
    assert aside.endswith("-aside/g2")
    assert report.count("set aside on the branch") == report.count(aside) == 1
    assert roost.git("show", f"{aside}:two") == "try\n"

    for line in ("touch four", "touch five", "false"):
        add(roost, line)
    roost.run("goals", "work", *WORK, status=1)
    assert roost.json("goals", "show", "g6")["aside"] is None
    assert (roost.json("goals", "merge", "--skip", "g4")["merged"], len(linked(roost))) == (["g5"], 1)
    assert (roost.json("goals", "merge"), linked(roost)) == ({"merged": ["g4"], "kept": [], "notes": []}, {})

    roost.run("goals", "resume", "g2")
    roost.run("goals", "work", *WORK)
    assert roost.json("goals", "show", "g2")["aside"] is None
    assert roost.json("goals", "merge")["merged"] == ["g2"]
    assert roost.json("goals", "merge")["merged"] == []
    assert lines(roost.project / "two") == ["try", "try"]
    assert (len(history(roost)), linked(roost), branches(roost)) == (5, {}, [])


def test_a_goal_gets_the_work_that_it_comes_after_whether_or_not_that_was_merged(roost):
    begin(roost)
    add(roost, "echo 1 > log")
    roost.run("goals", "work", *WORK)
    add(roost, "echo 2 >> log", "--after", "g1")
    roost.run("goals", "work", *WORK)
    assert len(linked(roost)) == 2

    assert roost.error("goals", "merge", "--verify", "! grep 2 log")["message"].startswith("Merged g1, and stopped")
    assert (status(roost), lines(roost.project / "log")) == ([], ["1"])
    assert roost.json("goals", "merge")["merged"] == ["g2"]
    assert linked(roost) == {}

    add(roost, "echo 3 >> log", "--after", "g1")
    roost.run("goals", "work", *WORK)
    roost.run("goals", "merge")
    assert lines(roost.project / "log") == ["1", "2", "3"]


def test_a_merge_leaves_a_busy_worker_its_worktree_and_a_goal_keeps_its_changes_through_a_stop_and_a_kill(roost):
    begin(roost)
    gate = Gate(roost)
    add(roost, "touch one")
    add(roost, f"echo try >> two; {gate.command}")
    roost.run("goals", "work", "--detach", *WORK)
    gate.wait_for(1)
    (path,) = linked(roost).values()
    assert roost.json("goals", "merge") == {
        "merged": ["g1"],
        "kept": [str(path)],
        "notes": [f"Kept {path}: its work is not complete."],
    }

    roost.run("goals", "stop")
    wait_until(lambda: roost.json("goals", "show", "g2")["status"] == "queued", "the goal to be put back")
    roost.run("goals", "work", "--detach", *WORK)
    gate.wait_for(2)
    psutil.Process(next(peer["pid"] for peer in roost.json("peers", "list") if peer["kind"] == "worker")).kill()
    wait_until(lambda: roost.json("goals", "show", "g2")["status"] == "paused", "the worker's death")
    roost.run("goals", "resume", "g2")
    gate.let_through()
    roost.run("goals", "work", *WORK)
    roost.run("goals", "merge")
    assert lines(roost.project / "two") == ["try"] * 3
    assert not roost.git("for-each-ref", "refs/roost-uncommitted")


def test_a_goal_gets_work_that_was_merged_after_its_worker_started(roost):
    begin(roost)
    gate = Gate(roost)
    add(roost, "touch one")
    roost.run("goals", "work", *WORK)
    add(roost, gate.command)
    add(roost, "test -e one", "--after", "g1")
    worker = roost.spawn("goals", "work", *WORK)
    gate.wait_for(1)
    assert roost.json("goals", "merge")["merged"] == ["g1"]
    gate.let_through()
    worker.communicate()
    assert roost.json("goals", "show", "g3")["status"] == "complete"
