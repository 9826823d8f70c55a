"""Hooks on the events of the log."""

import json
import os

from support import BIN, is_alive, wait_until
from workloads import SETSID

DIES_IN_A_SESSION = "import os; from roost.peers import connect; held = connect(); os._exit(0)"


def configure(folder, **hooks):
    folder.mkdir(mode=0o700, exist_ok=True)
    (folder / "new").write_text(json.dumps({"hooks": hooks}))
    (folder / "new").rename(folder / "config.json")


def lines(path):
    return path.read_text().split("\n")[:-1] if path.exists() else []


def heard(path, count=0):
    wait_until(lambda: len(lines(path)) >= count, f"{count} lines in {path.name}")
    return [json.loads(line) for line in lines(path)]


def told(client):
    return [notice.text for notice in client.notices() if notice.kind == "hook"]


def test_hooks_get_their_new_events_and_neither_hold_up_nor_set_off_each_other(roost):
    out, me = roost.folder, roost.connect("me")
    roost.connect("you")
    me.send("you", "history")
    dropped = f"env -i HOME=$HOME ROOST_HOME=$ROOST_HOME {BIN}/roost --path $ROOST_CHECKOUT"
    os.mkfifo(out / "gate")
    configure(
        roost.home,
        all={"on": ["message_*", "goal_*", "notice_*", "session_peer_left"], "command": f"cat >> {out}/all"},
        yours={"on": "message_sent", "filter": {"to": "y*"}, "command": f"env > {out}/env; cat >> {out}/yours"},
        stuck={"on": "goal_added", "command": f"cat {out}/gate"},
        broken={"on": "*", "command": "echo no such luck >&2; exit 3"},
        slow={
            "on": "goal_added",
            "command": f"{SETSID} (setsid sleep 99 & echo $! > {out}/pid); sleep 99",
            "timeout_seconds": 1,
        },
        echo={
            "on": "message_sent",
            "filter": {"to": "you"},
            "command": "roost --path $ROOST_CHECKOUT peers send you one; "
            f"({dropped} peers send you two && echo 1 >> {out}/echoed) &",
        },
        dying={"on": "goal_added", "command": f"cd $ROOST_CHECKOUT; python -c '{DIES_IN_A_SESSION}'"},
    )
    listed = {hook["name"]: hook["problem"] for hook in roost.json("hooks", "list", env={"MY_SECRET": "x"})}
    assert set(listed.values()) == {None}

    goal = roost.json("goals", "add", "Ship")
    first = me.send("you", "hello")
    heard(out / "echoed", 1)
    wait_until(lambda: "session_peer_left" in [each.type for each in me.event_page().events])
    assert len(roost.json("--as", "you", "peers", "inbox", "--consume")) == 4
    last = roost.json("--as", "you", "peers", "send", "me", "bye")
    wait_until(lambda: last["id"] in [each["data"]["id"] for each in heard(out / "all")])
    sent = [each["data"]["id"] for each in heard(out / "all") if each["type"] in ("goal_added", "message_sent")]
    assert sent == [goal["id"], first.id, last["id"]]
    assert {each["data"]["id"] for each in heard(out / "all")} == {*sent, "m1"}
    [event] = heard(out / "yours", 1)
    assert (event["hook"], event["project"]) == ("yours", "app")
    assert event["data"] == {"id": first.id, "to": "you", "from": "me"}
    names = {line.partition("=")[0] for line in lines(out / "env")} - {"PWD", "OLDPWD", "SHLVL", "_", "LC_CTYPE"}
    assert names == {"HOME", "LANG", "PATH", "ROOST_HOME", "ROOST_CHECKOUT", "ROOST_HOOK", "ROOST_RUN"}

    wait_until(lambda: len(told(me)) >= 2)
    broken, slow = sorted(told(me))
    assert "exited with status 3" in broken
    assert "no such luck" in broken
    assert "timed out after 1s" in slow
    assert not is_alive(int((out / "pid").read_text()))

    assert {each["type"] for each in roost.json("events")} <= set(roost.json("hooks", "events"))


def test_a_hook_is_tried_on_its_latest_event_or_on_given_data(roost):
    me = roost.connect("me")
    roost.connect("you")
    configure(
        roost.home,
        broken={"on": "*", "command": "echo no such luck >&2; exit 3"},
        yours={"on": "message_sent", "filter": {"to": "y*"}, "command": "true"},
    )
    me.send("you", "hello")
    last = me.send("you", "bye")

    trial = roost.json("hooks", "test", "broken", "--event", "message_sent", status=1)
    assert (trial["input"]["data"]["id"], trial["output"]) == (last.id, "no such luck\n")
    assert roost.json("hooks", "test", "yours", "--data", '{"to": "me"}')["matches"] is False
    assert "Did you mean yours" in roost.error("hooks", "test", "yuors")["message"]


def test_a_hook_without_a_command_or_with_an_unknown_event_is_explained(roost):
    configure(roost.home, half={"on": "goal_added"})
    assert [hook["problem"] for hook in roost.json("hooks", "list")] == ["hooks.half.command is not set"]
    assert "mean goal_blocked" in roost.error("config", "set", "hooks.a.on", "goal_bloked")["message"]


def hold_messages(roost):
    """Configure a hook that notes each message and its own pid, and then waits until `let_one_go`."""
    out = roost.folder
    os.mkfifo(out / "gate")
    held = f"cat >> {out}/held; echo $$ >> {out}/pids; cat {out}/gate"
    configure(roost.home, held={"on": "message_sent", "command": held})


def let_one_go(roost):
    (roost.folder / "gate").write_text("")


def test_a_restart_loses_no_event(roost):
    hold_messages(roost)
    out, me = roost.folder, roost.connect("me")
    roost.connect("you")

    ids = [me.send("you", "x").id for _ in range(2)]
    [pid] = heard(out / "pids", 1)
    roost.kill_daemon()
    ids += [me.send("you", "x").id]
    heard(out / "pids", 2)
    assert not is_alive(pid)
    for count in (3, 4):
        let_one_go(roost)
        heard(out / "pids", count)
    assert [each["data"]["id"] for each in heard(out / "held")] == [ids[0], *ids]

    running = heard(out / "pids")[-1]
    roost.run("daemon", "stop")
    wait_until(lambda: not is_alive(running), "the hook to end with the daemon")


def test_a_hook_that_falls_too_far_behind_misses_the_oldest_events_and_the_person_is_told(roost):
    hold_messages(roost)
    out, me = roost.folder, roost.connect("me")
    roost.connect("you")
    me.send("you", "x")
    heard(out / "pids", 1)

    flood = [me.send("you", "x").id for _ in range(1005)]
    let_one_go(roost)
    assert heard(out / "held", 2)[-1]["data"]["id"] == flood[5]
    [notice] = told(me)
    assert "missed 5 events" in notice


def test_a_repositorys_hooks_need_trust_and_stay_in_its_project_and_overrides_change_none(roost):
    out, other = roost.folder, roost.folder / "other"
    other.mkdir()

    def noting(name):
        return {"on": "goal_added", "command": f"pwd >> {out}/{name}.in; cat >> {out}/{name}"}

    def add(*options, **where):
        return roost.json(*options, "goals", "add", "Ship", **where)["id"]

    def goals_in(name, count):
        return [each["data"]["id"] for each in heard(out / name, count)]

    configure(roost.home, mine=noting("mine"), shared=noting("users"))
    configure(roost.project / ".roost", theirs=noting("theirs"), shared=noting("projects"))
    untrusted = add()
    heard(out / "users", 1)
    roost.run("trust")
    elsewhere = add(cwd=other)
    sets = ["hooks.mine.command=", "hooks.extra.on=goal_added", f"hooks.extra.command=cat >> {out}/extra"]
    options = [word for each in sets for word in ("--set", each)]
    overridden = add(*options, env={"ROOST_HOOK": "1:1"})
    assert "--set" in {each["name"]: each for each in roost.json(*options, "hooks")}["extra"]["problem"]
    assert goals_in("theirs", 1) == goals_in("projects", 1) == [overridden]
    heard(out / "users", 2)
    roost.run("hooks", "test", "theirs", "--data", '{"id": "tried"}')

    roost.run("trust", "--revoke")
    revoked = add()
    assert goals_in("mine", 4) == [untrusted, elsewhere, overridden, revoked]
    assert goals_in("users", 3) == [untrusted, elsewhere, revoked]
    assert goals_in("theirs", 1) == [overridden, "tried"]
    roost.run("hooks", "test", "mine")
    assert (lines(out / "mine.in"), lines(out / "theirs.in")) == ([roost.env["HOME"]] * 5, [str(roost.project)] * 2)
    assert not (out / "extra").exists()
