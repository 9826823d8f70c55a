"""What a worker's command does after it has spoken for its goal."""

from checkouts import repository
from support import is_alive


def test_a_goal_completed_early_is_blocked_if_its_check_then_fails(roost):
    roost.run("goals", "add", "keep it green", "--verify", "test ! -e broken")
    worker = roost.json("goals", "work", "--", "sh", "-c", "roost goals complete && touch broken", status=1)

    assert [(goal["status"], goal["receipt"]) for goal in worker["goals"]] == [("blocked", None)]


def test_a_goal_waits_for_the_commit_of_one_that_was_completed_early(roost):
    repository(roost, "a.py")
    roost.run("goals", "add", "first")
    roost.run("goals", "add", "second", "--after", "g1")
    script = (
        "if [ $ROOST_GOAL_ID = g1 ]; then roost goals complete && roost agents && touch made; else test -e made; fi"
    )
    worker = roost.json("goals", "work", "-j", "2", "--attempts", "1", "--worktrees", "--", "sh", "-c", script)

    assert [goal["status"] for goal in worker["goals"]] == ["complete", "complete"]


def test_an_attempt_that_is_not_accepted_leaves_no_process_to_the_next(roost):
    roost.run("goals", "add", "prove it", "--criterion", "shown")
    script = "tail -f /dev/null & echo $! >> pids"
    roost.run("goals", "work", "--attempts", "2", "--", "sh", "-c", script, status=1)

    assert not is_alive(int((roost.project / "pids").read_text().split()[0]))


def test_a_command_cannot_wait_for_what_has_already_ended(roost):
    roost.run("goals", "add", "first")
    roost.run("goals", "complete", "g1")
    roost.run("goals", "add", "second")
    worker = roost.json("goals", "work", "--", "roost", "goals", "waiting", "again", "--on-goal", "g1", status=1)

    assert [(goal["status"], goal["attempts"]) for goal in worker["goals"]] == [("blocked", 3)]
