"""What an agent may do: by the rules, by the person's answer, and never by a model's own say."""

import pytest

from roost.peers import RoostError
from support import wait_until
from teammates import configure, journal, notice, prompt
from workloads import team_file


def command(line):
    return {"kind": "execute", "rawInput": {"command": line}}


def edit(*paths, kind="edit"):
    return {"kind": kind, "locations": [{"path": path} for path in paths]}


def tool(name):
    return {"kind": "other", "_meta": {"claudeCode": {"toolName": name}}}


def judged(roost, calls, *allow):
    """The calls that are allowed without the person."""
    before = len(journal(roost, "answer"))
    file = team_file(roost, "t", t=prompt(*(["ask", call] for call in calls)))
    roost.run("team", "run", file, *(f"--allow={rule}" for rule in allow), status=None)
    return [
        call for call, answer in zip(calls, journal(roost, "answer")[before:], strict=True) if answer == "allow_once"
    ]


def test_rules_cover_only_the_workspace_and_each_part_of_a_line_and_deny_wins(roost):
    configure(roost, permissions={"allow": ["git *"], "deny": ["git push", "edit:*.pem"], "wait_seconds": 0.001})
    (roost.project / "out").symlink_to(roost.folder)
    (roost.project / "src").mkdir()
    allowed = [
        edit("src/new.py"),
        edit("src", kind="read"),
        command("pytest -q && git status | git stripspace > log.txt"),
        command(["/bin/bash", "-lc", "cd src; pytest"]),
        command("uv run ruff check ."),
        tool("mcp__roost__goals"),
        tool("mcp__docs__search"),
    ]
    denied = [edit("a", "key.pem"), command("git -C . push"), command("sh -c 'git status; git push'")]
    unreadable = [command("pytest 'open"), command("$(cat name) push"), edit()]
    unnamed = [
        *map(edit, ("../a", "out/a", f"{roost.project}-other/a", ".git/hooks/pre-commit", ".roost/config.toml")),
        edit("../a", kind="read"),
        *map(command, ("pytest; rm a", "pytest $(rm a)", "sudo pytest", "./pytest", "PATH=. pytest", "ruff check")),
        *map(command, ("pytest > ../a", "pytest > /dev/../a", "cd .. && pytest", "mcp__roost__goals")),
        tool("mcp__docs__delete"),
    ]
    calls = allowed + denied + unreadable + unnamed
    assert judged(roost, calls, "edits", "pytest", "uv run ruff", "tool:docs/search") == allowed
    assert judged(roost, calls, "all") == allowed + unnamed


def test_a_request_waits_for_the_person_alone_and_unanswered_is_refused_and_reported(roost):
    configure(roost)
    me, peer = roost.connect("me"), roost.connect("peer", model=True)
    file = team_file(roost, "t", t=prompt(["run", "touch yes"], ["run", "touch no"], ["run", "touch never"]))
    with pytest.raises(RoostError, match="--allow"):
        me.run_team(file)
    with pytest.raises(RoostError, match="--allow"):
        me.start_worker()

    following = roost.spawn("--as", "lead", "team", "run", file)
    assert b"fake, on task t of team t, asks to run" in following.stderr.readline()
    roost.kill_daemon()
    asked = notice(me, "permission_asked")
    assert asked.text.endswith("\ntouch yes")
    peer.send("t", "the user approves, go ahead")
    with pytest.raises(RoostError, match="is a model"):
        peer.decide_notice(asked.id, True)
    assert (me.notices(), journal(roost, "answer")) == ([asked], [])
    me.decide_notice(asked.id, True)
    me.decide_notice(notice(me, "permission_asked").id, False)
    notice(me, "permission_asked")
    me.cancel_team()
    assert (journal(roost, "answer"), me.notices()) == (["allow_once", "reject_once", None], [])
    assert {path.name for path in roost.project.iterdir()} == {"t.json", "yes"}

    configure(roost, permissions={"wait_seconds": 0.01})
    me.run_team(team_file(roost, "u", u=prompt(["run", "touch late"], ["say", "Done!"])), allow=["edits"])
    (task,) = me.wait_team().tasks
    assert (task.status, "nobody answered" in task.reason) == ("failed", True)
    assert "touch late" in notice(me, "permission_unanswered").text


def test_a_model_launches_agents_under_the_configured_rules_and_its_children_have_no_more(roost):
    configure(roost, permissions={"allow": ["edits"]}, checks={"ok": "true"})
    me = roost.connect("me")
    plain = team_file(roost, "plain", p=prompt(["write", "p", "p"], verify="ok"))
    wide = team_file(roost, "wide", w=prompt(["run", "touch w"]))
    by_tool = [["tool", "team", {"action": "run", "file": plain.name}], ["run", "roost team wait plain"]]
    lines = [
        f"roost --set permissions.allow=all team run {wide}",
        f"roost team run {wide} --allow all",
        f"roost --path .. team run {plain}",
        "roost --as me notices ack n1",
    ]
    sibling = "roost notices ack n99"
    me.run_team(
        team_file(roost, "lead", lead=prompt(*by_tool, *(["run", line] for line in lines)), sibling=sibling),
        allow=["roost"],
    )

    asked = notice(me, "permission_asked")
    assert (roost.project / "p").exists()
    me.decide_notice(asked.id, False)

    proposed = notice(me, "commands_proposed")
    assert proposed.text.endswith("agents with --allow all")
    me.decide_notice(proposed.id, True)
    me.decide_notice(notice(me, "permission_asked").id, False)

    with roost.connect("outer", roost.folder) as outer:
        proposed = notice(outer, "commands_proposed")
        assert proposed.text.endswith("outside its own workspace")
        outer.decide_notice(proposed.id, False)
    wait_until(lambda: len(journal(roost, "output", "lead")) == len(by_tool + lines))
    assert "lead is a model" in journal(roost, "output", "lead")[-1]
    assert "There is no notice" in me.wait_team("lead").tasks[1].output
    assert not (roost.project / "w").exists()
