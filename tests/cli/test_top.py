"""`roost top` in a real terminal, and the snapshot behind it."""

import json
import os
import signal

import pytest

from roost.peers import RoostError
from support import read_line, wait_until
from teammates import configure, prompt
from terminal import Terminal

HOSTILE = "[red]x[/] [/b] \x1b]0;title\x07"
SHOWN = r"\[red\]x\[/\] \[/b\] \\x1b\]0;title\\x07"


def see(top, pattern):
    top.expect(f".*{pattern}.*")


def press(top, keys, pattern):
    top.type(keys)
    see(top, pattern)


def gone(top, text):
    wait_until(lambda: not any(text in line for line in top.lines), f"{text} to go")


def finish(top, keys):
    """Close a dialog."""
    top.type(keys)
    gone(top, "╭")


def start_team(roost, tasks, *options):
    (roost.project / "big.json").write_text(json.dumps({"tasks": tasks}))
    roost.run("--as", "lead", "team", "run", "big.json", "--jobs", "1", "--detach", *options)


def test_the_overview_is_bounded_says_what_waits_and_keeps_projects_and_messages_from_a_model(roost):
    (other := roost.folder / "other").mkdir()
    me, far = roost.connect("me"), roost.connect("far", other)
    roost.connect("idle")
    roost.connect("third")
    read_line(roost.spawn("--as", "holder", "run", "build", "--", "sh", "-c", "echo held; cat"))
    for number in range(4):
        me.add_goal("x" * 5000, after=["g1"] if number else [])
    far.add_goal("elsewhere")
    me.send("idle", "private")
    many = [{"id": f"t{number}", "run": "true", "after": ["first"]} for number in range(250)]
    start_team(roost, [{"id": "first", "run": "true", "resources": ["build"]}, *many])
    wait_until(lambda: me.overview().resources[0].waiting)

    seen = me.overview(limit=2)

    assert (len(seen.goals), seen.totals["goals"], len(seen.peers), seen.totals["peers"]) == (2, 4, 2, 3)
    assert len(seen.goals[0].objective) < 1000
    assert "no worker" in seen.goals[0].waits
    assert "g1" in seen.goals[1].waits
    [team] = seen.teams
    assert (team.counts, len(team.tasks)) == ({"pending": 251}, 3)
    assert "build is held by holder" in team.tasks[0].waits
    assert team.tasks[1].waits == "first"
    assert [task.id for task in me.overview(pages={team.id: 249}).teams[0].tasks] == ["t248", "t249"]
    assert me.overview(machine=True).directories == {"other": str(other)}
    assert (far.overview().teams, far.overview().messages) == ([], [])
    assert "first" in roost.run("top", "--svg", "-", env={"LINES": "40"}).stdout
    model = roost.connect("bot", model=True)
    assert (seen.messages[0].text, model.overview().messages[0].text) == ("private", None)
    with pytest.raises(RoostError, match="model"):
        model.overview(machine=True)
    for _ in range(2):
        me.block_goal("stuck", id=me.add_goal("stuck").id)
    me.move_goal(taken := me.next_goal().id, 99)
    model.add_goal("proposed", verify="true")
    least = me.overview(limit=1)
    assert ([goal.id for goal in least.goals], [notice.asks for notice in least.notices]) == ([taken], [True])
    assert roost.run("status", "--short").stdout.startswith("3 need you, 4 online, 7 goals")
    assert roost.error("notices", "ack", "--all")["code"] == "NOT_ALLOWED"
    model.close()
    assert len(roost.json("--as", "person", "notices", "ack", "--all")) == 2
    assert [notice.asks for notice in me.notices()] == [True]
    assert "needs a terminal" in roost.run("top", status=1).stderr
    assert roost.run("top", "--svg", "missing/top.svg", status=1).stderr.startswith("roost: Could not open")


def test_top_steers_this_project_and_others_keeps_selection_and_draft_and_outlasts_the_daemon(roost):
    configure(roost)
    (other := roost.folder / "other").mkdir()
    me, far = roost.connect("me"), roost.connect("far", other)
    me.add_goal(HOSTILE)
    me.add_goal("second", tokens=1000)
    far.add_goal("elsewhere")
    with roost.connect("bot", model=True) as model:
        model.add_goal("checked", verify="make proof")
    os.mkfifo(gate := roost.project / "gate")
    rest = [{"id": f"t{number}", "run": "true", "after": ["slow"]} for number in range(120)]
    start_team(roost, [{"id": "slow", "run": "echo early; cat gate; cat gate"}, *rest])
    top = Terminal(roost, "--as", "person", "top")

    see(top, r"g1 +queued +\[red\]x")
    see(top, "slow +running +early")
    gate.write_text("\x1b[31mlater\x1b[0m\n")
    see(top, "slow +running +later")
    see(top, "t0 +pending +waits for slow")

    press(top, "a", "│ make proof")
    finish(top, "y")
    wait_until(lambda: me.goal("g4").verify == "make proof")

    # The selection stays on g2 when another goal comes before it.
    press(top, "3j", "0 of 1,000 tokens")
    me.add_goal("urgent", front=True)
    see(top, "urgent")
    press(top, "p", "g2 +paused")
    press(top, "K", "g2 moved")
    assert [goal.id for goal in me.goals()] == ["g5", "g2", "g1", "g4"]
    press(top, "e draft", "│ second draft")
    me.update("meanwhile")
    see(top, "meanwhile")
    finish(top, "\x1b")
    press(top, "e", "│ second draft")
    finish(top, "\r")
    assert me.goal("g2").objective == "second draft"
    press(top, "g", "^ urgent")
    press(top, "j", "^ second draft")
    press(top, "j\r", f"│ {SHOWN}")
    finish(top, "q")

    press(top, "4jl", "│ later")
    finish(top, "q")
    press(top, " ", "showing 1-100")
    press(top, "g]", "showing 101-121")
    press(top, "x", "Cancel team big")
    finish(top, "y")
    see(top, "big +cancelled")

    press(top, "m", "other +g3 +queued +elsewhere")
    press(top, "3Gx", "Cancel goal g3")
    finish(top, "y")
    wait_until(lambda: far.goal("g3").status == "cancelled")
    press(top, "2/far", "│ far")
    finish(top, "\r")
    press(top, "shello", "│ hello")
    finish(top, "\r")
    assert far.receive(timeout=30).text == "hello"

    asking = prompt(["ask", {"kind": "execute", "rawInput": {"command": "make deploy"}}])
    start_team(roost, [{"id": "careful", **asking}], "--allow", "edits")
    see(top, "careful +running +waits for your answer to n")
    press(top, "1gA", "│.*make deploy")
    finish(top, "y")
    see(top, "big +completed")

    roost.run("daemon", "stop")
    see(top, "STALE.*the daemon was stopped")
    press(top, "3gp", "Any roost command starts it again")
    assert not roost.json("daemon", "status")["running"]
    roost.run("--as", "person", "resources", "set", "deploy", "--controller", "person")
    gone(top, "STALE")
    gone(top, "starts it again")
    roost.kill_daemon()
    waiter = roost.spawn("--as", "shipper", "run", "deploy", "--", "true")
    see(top, "shipper asks for deploy")
    press(top, "1ga", "Grant q")
    finish(top, "y")
    assert waiter.wait(30) == 0

    top.type("q")
    assert top.exit_status() == 0
    assert b"\x1b]0;title" not in top.raw


def test_top_is_legible_without_colour_keeps_new_mail_in_sight_and_doubts_a_frozen_daemon(roost):
    roost.env["NO_COLOR"] = "1"
    top = Terminal(roost, "--as", "person", "top", columns=80, rows=24)
    see(top, "the queue is empty")
    me = roost.connect("me")
    see(top, "s send")
    for number in range(20):
        me.add_goal(f"goal {number}")
        me.send("person", f"mail {number}")
    see(top, "mail 19")
    see(top, "goal 0 · no worker is running")
    assert {(cell.fg, cell.bg) for line in top.screen.buffer.values() for cell in line.values()} == {("default",) * 2}

    press(top, "6G", "^ mail 0 · m1")
    press(top, "3", "p pause")
    me.send("person", "the latest")
    see(top, "the latest")

    me.edit_goal("g2", time=100)
    me.move_goal("g2", 1)
    me.next_goal()
    press(top, "z", "g2 +active +me +━┄+ +[1-9]%")
    me.cancel_goal()
    gone(top, "active")
    press(top, "z", "the latest")

    daemon = roost.json("daemon", "status")["pid"]
    os.kill(daemon, signal.SIGSTOP)
    try:
        press(top, "p", "STALE.*does not answer")
    finally:
        os.kill(daemon, signal.SIGCONT)
    see(top, "g1 +paused")
    gone(top, "STALE")
    press(top, "6", "^ mail 0 · m1")
    top.type("q")
    assert top.exit_status() == 0
