import time

from probes import refused
from support import wait_until


def test_usage_is_counted_once_for_the_goal_that_began_the_turn(roost):
    peer, other = roost.connect("builder"), roost.connect("other")
    first, second, _ = (peer.add_goal(name, tokens=100).id for name in ("first", "second", "third"))
    idle = peer.begin_turn()
    peer.next_goal(keep_working=True)
    peer.report_usage(500, turn=idle.id)
    assert peer.goal(first).tokens_used is None
    assert "tokens unknown" in roost.run("goals", "show", first).stdout

    turn = peer.begin_turn()
    assert peer.complete_goal().next.id == second
    assert peer.report_usage(40, call="a", turn=turn.id).counted
    roost.kill_daemon()
    assert not peer.report_usage(40, call="a", turn=turn.id).counted
    with refused("NOT_OWNER"):
        other.report_usage(1, turn=turn.id)
    assert [goal.tokens_used for goal in peer.goals(all=True)] == [40, None, None]


def test_a_goal_that_has_spent_its_tokens_makes_way_until_it_is_given_more(roost):
    peer = roost.connect("builder")
    costly, following = (peer.add_goal(name, tokens=100).id for name in ("costly", "following"))
    peer.next_goal(keep_working=True)

    assert peer.report_usage(99).goal.status == "active"
    assert peer.report_usage(1).goal.status == "budget_limited"
    assert [(goal.id, goal.status) for goal in peer.goals()] == [(following, "active")]
    assert [notice.kind for notice in peer.notices()] == ["goal_budget_limited"]
    with refused("BUDGET_EXHAUSTED"):
        peer.resume_goal(costly)
    peer.edit_goal(costly, tokens=200)
    assert (peer.resume_goal(costly).status, peer.goal(costly).tokens_used, peer.notices()) == ("queued", 100, [])


def test_a_goal_that_ended_over_its_budget_can_be_reopened_and_given_more(roost):
    peer = roost.connect("builder")
    id = peer.add_goal("costly", tokens=10).id
    peer.next_goal()
    turn = peer.begin_turn()
    peer.complete_goal()
    assert peer.report_usage(50, turn=turn.id).goal.status == "complete"

    reopened = peer.resume_goal(id)

    assert (reopened.status, reopened.receipt) == ("budget_limited", None)
    peer.edit_goal(id, tokens=100)
    assert peer.resume_goal(id).status == "queued"


def test_time_is_charged_only_while_the_goal_is_active_and_the_daemon_runs(roost):
    id = roost.json("goals", "add", "slow")["id"]
    assert roost.json("goals", "show", id)["active_seconds"] == 0
    roost.run("--as", "builder", "goals", "next")
    paused = roost.json("goals", "pause", id)["active_seconds"]
    assert roost.json("goals", "show", id)["active_seconds"] == paused > 0

    began = time.monotonic()
    roost.run("goals", "resume", id)
    before = roost.json("goals", "show", id)["active_seconds"]
    roost.run("daemon", "stop")
    stopped = time.monotonic()
    wait_until(lambda: time.monotonic() > stopped + 1, "a second with no daemon")
    started = time.monotonic()
    after = roost.json("goals", "show", id)["active_seconds"]
    assert before <= after <= paused + (stopped - began) + (time.monotonic() - started)


def test_a_goal_is_stopped_when_its_active_time_is_spent(roost):
    peer = roost.connect("builder")
    id = peer.add_goal("slow").id
    peer.next_goal()

    peer.edit_goal(id, time=peer.goal(id).active_seconds + 0.2)
    wait_until(lambda: peer.goal(id).status == "budget_limited")
    assert "active time" in peer.goal(id).reason


def statuses_after_turns(peer, *outcomes, **options):
    return [peer.end_turn(peer.begin_turn().id, outcome, **options).goal.status for outcome in outcomes]


def test_the_breaker_pauses_after_three_idle_turns_in_a_row(roost):
    peer = roost.connect("builder")
    id = peer.add_goal("spin").id
    peer.next_goal()

    assert statuses_after_turns(peer, "unchanged", "failed", "changed") == ["active"] * 3
    for outcome in ("unchanged", "failed"):
        assert statuses_after_turns(peer, outcome, outcome, outcome) == ["active", "active", "paused"]
        assert [notice.kind for notice in peer.notices()] == ["goal_paused"]
        peer.resume_goal(id)


def test_a_goal_that_meets_a_usage_limit_waits_for_the_reset(roost):
    peer = roost.connect("builder")
    id = peer.add_goal("long").id
    peer.next_goal()

    assert statuses_after_turns(peer, "limited", reset_in=0.2) == ["waiting"]
    wait_until(lambda: peer.goal(id).status == "active")
    assert peer.goal(id).receipt is None
