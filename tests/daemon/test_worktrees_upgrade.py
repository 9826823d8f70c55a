import psutil
import pytest

import released
from support import wait_until
from workloads import Gate, team_file
from worktrees import begin, branches, files_at, give_identity, linked, shell

WORK = ("--worktrees", "--attempts", "1", "--", "sh", "-c", 'read -r line; eval "$line"')


@pytest.mark.cold
def test_the_unmerged_work_of_0_2_0_is_merged_or_taken_up_whole(roost):
    give_identity(roost)
    begin(roost, "edited")
    shell(roost, "echo lead >> edited")
    gate = Gate(roost)
    in_two_parts = "if [ -e {0}1 ]; then touch {0}2; else touch {0}1; {1} exit 1; fi"
    with released.running(roost, "0.2.0"):
        tasks = {"done": "touch done", "failed": in_two_parts.format("failed", "")}
        tasks["removed"] = in_two_parts.format("removed", "git add -A; git commit -qm part;")
        roost.run("team", "run", team_file(roost, "ci", **tasks), "--worktrees", status=1)
        shell(roost, f"git worktree remove {linked(roost)['removed']}")
        for line in ("echo $ROOST_RUN > redone", "touch cancelled", in_two_parts.format("aside", "")):
            roost.run("goals", "add", "--", line)
        roost.run("goals", "work", *WORK, status=1)
        for change in ("resume g1", "resume g2", "cancel g2"):
            roost.run("goals", *change.split())
        roost.run("goals", "add", "--", f"echo try >> killed; {gate.command}")
        roost.run("goals", "work", "--detach", *WORK)
        gate.wait_for(1)
        psutil.Process(next(peer["pid"] for peer in roost.json("peers", "list") if peer["kind"] == "worker")).kill()
        wait_until(lambda: roost.json("goals", "show", "g4")["status"] == "paused", "the worker's death")

    roost.run("team", "resume")
    for id in ("g3", "g4"):
        roost.run("goals", "resume", id)
    gate.let_through()
    roost.run("goals", "work", *WORK)
    assert roost.json("team", "merge")["kept"] == []
    result = roost.json("goals", "merge")
    assert (sorted(result["merged"]), result["kept"]) == (["g1", "g3", "g4"], [])

    merged = files_at(roost)
    parts = {f"{name}{part}" for name in ("failed", "removed", "aside") for part in "12"}
    assert merged.keys() == {".gitignore", "edited", "done", "redone", "killed", *parts}
    assert (merged["edited"], merged["killed"]) == ("first\n", "try\ntry\n")
    assert (linked(roost), branches(roost)) == ({}, [])
    assert "cancelled" in roost.git("log", "--all", "--name-only", "--format=")
