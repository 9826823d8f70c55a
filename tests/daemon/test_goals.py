import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from roost.peers import RoostError
from support import wait_until


def refusal(call, *args, **options):
    with pytest.raises(RoostError) as caught:
        call(*args, **options)
    return caught.value


def objectives(goals):
    return [goal.objective for goal in goals]


def test_a_queue_that_was_arranged_from_the_shell_outlives_the_daemon(roost):
    first = roost.json("goals", "add", "write", "the", "parser")
    assert (first["objective"], first["status"], first["owner"]) == ("write the parser", "queued", None)
    docs = roost.json("goals", "add", "docs", "--after", first["id"])["id"]
    urgent = roost.json("goals", "add", "urgent", "--front")["id"]
    roost.run("goals", "edit", docs, "write the docs")
    roost.run("goals", "move", urgent, 2)
    assert roost.json("--as", "builder", "goals", "next")["id"] == first["id"]

    roost.kill_daemon()

    assert [(goal["objective"], goal["status"], goal["owner"]) for goal in roost.json("goals")] == [
        ("write the parser", "active", "builder"),
        ("urgent", "queued", None),
        ("write the docs", "queued", None),
    ]


def test_goals_are_completed_paused_resumed_cancelled_and_listed_from_the_shell(roost):
    first, urgent, docs = (roost.json("goals", "add", text)["id"] for text in ("parser", "urgent", "write the docs"))
    roost.run("--as", "builder", "goals", "next")

    assert roost.error("goals", "complete", first)["code"] == "NOT_OWNER"
    assert roost.json("--as", "builder", "goals", "complete")["status"] == "complete"
    for action, status in (("pause", "paused"), ("resume", "queued"), ("cancel", "cancelled")):
        assert roost.json("goals", action, urgent)["status"] == status
    assert [goal["id"] for goal in roost.json("goals", "list")] == [docs]
    assert len(roost.json("goals", "list", "--all")) == 3
    assert "write the docs" in roost.run("goals", "show", docs).stdout


def test_sixteen_peers_that_take_goals_at_once_leave_one_owner_for_each(roost):
    peers = [roost.connect(f"peer{number}") for number in range(16)]
    together = threading.Barrier(len(peers))

    def take(peer):
        together.wait()
        try:
            return peer.next_goal().id
        except RoostError as error:
            return error.code

    for number in (1, 1, 1, 5):
        added = [peers[0].add_goal("contested").id for _ in range(number)]
        with ThreadPoolExecutor(len(peers)) as pool:
            answers = list(pool.map(take, peers))
        assert sorted(answers) == sorted(added + ["QUEUE_EMPTY"] * (len(peers) - number))
        for id in added:
            winner, loser = peers[answers.index(id)], peers[answers.index("QUEUE_EMPTY")]
            assert loser.goal(id).owner == winner.name
            assert refusal(loser.complete_goal, id).code == "NOT_OWNER"
            assert winner.complete_goal().id == id


def test_a_peer_has_one_active_goal_and_starts_the_next_only_if_it_asked_to(roost):
    me = roost.connect("builder")
    ids = [me.add_goal(text).id for text in "abcde"]
    assert me.next_goal().id == me.next_goal().id == ids[0]
    assert me.complete_goal().next is None
    assert {goal.status for goal in me.goals()} == {"queued"}

    me.next_goal(keep_working=True)
    assert me.complete_goal().next.id == ids[2]
    assert me.complete_goal().next.id == ids[3]
    assert me.complete_goal(keep_working=False).next is None


def test_a_goal_whose_owner_has_taken_another_resumes_into_the_queue(roost):
    me = roost.connect("builder")
    first, other = me.add_goal("first"), me.add_goal("other")
    me.pause_goal(me.next_goal().id)
    assert me.next_goal().id == other.id

    resumed = me.resume_goal(first.id)

    assert (resumed.status, resumed.owner) == ("queued", None)


def test_a_cycle_or_an_unknown_goal_in_after_is_refused_and_changes_nothing(roost):
    me = roost.connect("builder")
    done, dropped = me.add_goal("done").id, me.add_goal("dropped").id
    last = me.add_goal("last", after=[done, dropped], front=True).id

    cycle = refusal(me.edit_goal, done, objective="changed", after=[last])
    assert cycle.code == "INVALID_PARAMS"
    assert f"{done} after {last} after {done}" in str(cycle)
    assert refusal(me.edit_goal, done, after=[done]).code == "INVALID_PARAMS"
    assert refusal(me.add_goal, "never", after=["g999"]).code == "NOT_FOUND"
    assert objectives(me.goals(all=True)) == ["last", "done", "dropped"]


def test_only_completion_satisfies_after(roost):
    me = roost.connect("builder")
    done, dropped = me.add_goal("done").id, me.add_goal("dropped").id
    last = me.add_goal("last", after=[done, dropped], front=True).id

    assert me.next_goal().id == done
    me.complete_goal()
    for stop in (me.pause_goal, me.cancel_goal):
        stop(dropped)
        assert refusal(me.next_goal).code == "QUEUE_EMPTY"
    assert f"{dropped} (cancelled)" in me.goal(last).reason
    me.edit_goal(last, after=[done])
    assert me.next_goal().id == last


def test_moves_reorder_the_queue_as_they_would_a_list(roost):
    me = roost.connect("planner")
    expected = [me.add_goal(text).id for text in "abcdef"]
    me.cancel_goal(expected.pop(2))
    for start in range(5):
        for place in range(1, 7):
            expected.insert(place - 1, id := expected.pop(start))
            me.move_goal(id, place)
            assert [goal.id for goal in me.goals()] == expected


def test_a_finished_goal_stays_as_it_is(roost):
    me = roost.connect("planner")
    expected = [me.add_goal(text).id for text in "abc"]
    finished = me.cancel_goal(expected.pop(1)).id

    for change in (me.pause_goal, me.complete_goal, lambda id: me.move_goal(id, 1)):
        assert refusal(change, finished).code == "INVALID_STATE"
    assert [goal.id for goal in me.goals()] == expected


def test_a_blank_objective_is_refused(roost):
    me = roost.connect("planner")
    assert refusal(me.add_goal, " \n").code == "INVALID_PARAMS"


def test_worktrees_share_a_queue_that_other_projects_cannot_touch(roost):
    roost.git("init")
    roost.git("commit", "--allow-empty", "-m", "Start")
    roost.git("worktree", "add", roost.folder / "linked")
    (roost.folder / "other").mkdir()
    goal = roost.connect("main").add_goal("shared")

    stranger = roost.connect("stranger", roost.folder / "other")
    assert stranger.goals() == []
    assert refusal(stranger.next_goal).code == "QUEUE_EMPTY"
    assert refusal(stranger.cancel_goal, goal.id).code == "NOT_FOUND"
    assert roost.connect("linked", roost.folder / "linked").next_goal().id == goal.id


def test_the_goal_of_a_dead_session_waits_for_resume_and_its_late_word_is_refused(roost):
    session, me = roost.hold("builder"), roost.connect("heir")
    id = me.add_goal("half done").id
    roost.run("--as", "builder", "goals", "next")
    session.kill()

    wait_until(lambda: me.goal(id).status == "paused")
    assert f"roost goals resume {id}" in me.notices()[0].text
    assert refusal(me.next_goal).code == "QUEUE_EMPTY"
    me.resume_goal(id)
    assert me.notices() == []
    assert me.next_goal().id == id
    assert roost.error("--as", "builder", "goals", "complete", id)["code"] == "NOT_OWNER"
