"""Work and mail that outlive whoever they belonged to."""

import json
import signal
import socket
import subprocess
import sys

import psutil
import trio
import trio.testing

from daemon_clock import Clock
from probes import line
from roost.peers import aio
from support import is_alive, read_line, wait_until


def text_of(path):
    return wait_until(lambda: path.exists() and path.read_text().strip(), path)


def test_a_run_reports_its_own_team_after_another_took_the_name(roost):
    (roost.project / "ci.yaml").write_text("tasks: [{id: a, run: 'until [ -e go ]; do sleep 0.01; done; [ -e pass ]'}]")
    first = roost.spawn("team", "run", "ci.yaml")
    read_line(first)
    first.send_signal(signal.SIGSTOP)
    (roost.project / "go").touch()
    roost.run("team", "wait", "ci", status=1)
    (roost.project / "pass").touch()
    assert roost.json("team", "run", "ci.yaml")["name"] == "ci"

    first.send_signal(signal.SIGCONT)
    assert first.wait(30) == 1


def test_a_nested_team_is_bound_by_its_parents_limits_whatever_it_asks_for(roost):
    (roost.project / "inner.yaml").write_text("tasks: [{id: a, run: 'true'}]")
    shell = "roost --as other --set max_agents=60 team run inner.yaml --json > inner.json"
    python = "python -c \"import roost.peers as r; r.connect().run_team('inner.yaml')\""
    for name, command in (("shell", shell), ("python", python)):
        (roost.project / f"{name}.json").write_text(json.dumps({"tasks": [{"id": "a", "run": command}]}))

    roost.run("--set", "max_agents=3", "team", "run", "shell.json")
    assert json.loads((roost.project / "inner.json").read_text())["threads"] == 2
    refused = roost.json("--set", "teams.max_depth=1", "team", "run", "python.json", status=1)
    assert "teams.max_depth is 1" in refused["tasks"][0]["output"]


def test_what_an_attempt_left_running_cannot_complete_the_next_goal(roost):
    roost.run("goals", "add", "first")
    roost.run("goals", "add", "second")
    script = """
    if [ $ROOST_GOAL_ID = g1 ]; then
        (until [ -e go ]; do sleep 0.01; done; roost goals complete g2 --json > late.tmp; mv late.tmp late) &
    else
        touch go; until [ -e late ]; do sleep 0.01; done; exit 1
    fi"""
    worker = roost.json("goals", "work", "--attempts", "1", "--", "sh", "-c", script, status=1)

    assert [goal["status"] for goal in worker["goals"]] == ["complete", "blocked"]
    assert json.loads(text_of(roost.project / "late"))["error"]["code"] == "NOT_OWNER"


def test_a_task_that_cleared_its_environment_is_ended_when_its_host_dies(roost):
    (roost.project / "team.yaml").write_text(
        "tasks: [{id: a, run: 'echo $$ > pid; echo up; exec env -i tail -f /dev/null'}]"
    )
    me = roost.connect("lead")
    team = me.run_team("team.yaml")
    task = psutil.Process(int(text_of(roost.project / "pid")))
    try:
        wait_until(lambda: me.task("a").runs[0].pid == task.pid)
        task.parent().kill()
        assert me.wait_team(team).status == "interrupted"
        assert not is_alive(task.pid)
    finally:
        if is_alive(task.pid):
            task.kill()


def test_cancelling_a_team_cancels_the_teams_of_its_tasks(roost):
    (roost.project / "inner.yaml").write_text("tasks: [{id: a, run: 'echo $$ > pid; exec tail -f /dev/null'}]")
    (roost.project / "outer.yaml").write_text("tasks: [{id: a, run: 'roost team run inner.yaml'}]")
    roost.run("team", "run", "outer.yaml", "--detach")
    pid = int(text_of(roost.project / "pid"))

    roost.run("team", "cancel", "outer")
    assert roost.json("team", "wait", "inner", status=1)["status"] == "cancelled"
    assert (is_alive(pid), roost.json("notices")) == (False, [])


def test_a_paused_goal_whose_owner_has_left_resumes_into_the_queue(roost):
    with roost.connect("builder") as builder:
        builder.add_goal("port it")
        builder.pause_goal(builder.next_goal().id)

    resumed = roost.json("goals", "resume", "g1")
    assert (resumed["status"], resumed["owner"]) == ("queued", None)


def test_a_generated_name_that_may_get_a_reply_is_not_given_out_again(roost):
    builder = roost.connect("builder")
    with roost.connect() as silent:
        pass
    with roost.connect() as asker:
        asker.send("builder", "ready?")
    later = roost.connect()
    builder.reply(builder.receive(0).id, "yes")

    assert (silent.name, asker.name, later.name) == ("python-app", "python-app", "python-app-2")
    assert later.receive(0) is None


def test_a_profile_that_is_gone_does_not_close_a_mailbox(roost):
    roost.run("--as", "bob", "--profile", "nope", "peers", "whoami")
    assert roost.json("peers", "send", "bob", "hi")["state"] == "accepted"


def test_a_wait_that_ends_while_the_daemon_is_stopped_has_timed_out(roost):
    roost.run("--as", "bob", "peers", "whoami")
    waiter = roost.spawn("--as", "alice", "peers", "send", "bob", "there?", "--wait", "2s")
    read_line(waiter)
    roost.run("daemon", "stop")
    assert waiter.wait(30) == 124


async def test_a_message_handed_to_a_cancelled_wait_goes_to_the_next(roost):
    sender = roost.connect("sender")
    async with aio.connect("reader", roost.project) as reader:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(reader.receive)
            await trio.testing.wait_all_tasks_blocked()
            # The blocking client keeps the loop still, so the wait is cancelled with its answer unread.
            sent = sender.send("reader", "hello")
            wait_until(lambda: sender.status(sent.id).state == "delivered")
            nursery.cancel_scope.cancel()

        assert (await reader.receive(0)).id == sent.id


def test_a_database_that_lost_only_its_end_is_not_written_to(roost):
    me = roost.connect("me")
    me.add_goal("in the log, not yet in the file")
    database, daemon = roost.home / "roost.db", roost.daemon_pid()
    cut = database.read_bytes()[:-20_000]
    database.write_bytes(cut)

    assert roost.error("goals")["code"] == "STORAGE_FAILED"
    assert (is_alive(daemon), database.read_bytes()) == (False, cut)


ASKS_AND_DIES = """
import socket, sys
with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
    connection.connect(sys.argv[1])
    for request in sys.stdin.buffer:
        connection.sendall(request)
        if b'"last"' not in request:
            print(answers.readline().decode(), end="", flush=True)
"""


def test_a_host_that_is_known_to_be_dead_gets_no_work_for_its_last_request(roost):
    me, wire = roost.connect("me"), roost.wire(name="starter")
    status = wire.call("daemon.status")["result"]
    command = [sys.executable, "-S", "-c", ASKS_AND_DIES, status["socket"]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env=roost.env) as host:
        worker = wire.call("workers.start", host=host.pid, command=["true"], follow=True)["result"]["id"]
        for request in (line(1, "hello", path=str(roost.project)), line(2, "hosts.poll")):
            host.stdin.write(request)
            assert b'"result"' in host.stdout.readline()
        me.add_goal("Not for the dead")
        daemon = psutil.Process(status["pid"])
        daemon.suspend()
        wait_until(lambda: daemon.status() == psutil.STATUS_STOPPED, "the daemon to stop")
        host.stdin.write(line("last", "hosts.poll"))
    daemon.resume()

    ended = me.worker(worker, wait=None)
    assert (ended.state, ended.goals, me.next_goal().objective) == ("lost", [], "Not for the dead")


CONNECTS_FOR_ANOTHER = """
import socket, sys
socket.socket(fileno=int(sys.argv[1])).connect(sys.argv[2])
print(flush=True)
sys.stdin.read()
"""


def test_a_dead_hosts_wait_gets_no_work_from_a_timer_that_is_due_as_its_death_is_seen(roost):
    clock, me, wire = Clock(roost), roost.connect("me"), roost.wire(name="starter")
    path, daemon = wire.call("daemon.status")["result"]["socket"], psutil.Process(clock.daemon.pid)
    goal = me.add_goal("Not for the dead").id
    wire.call("goals.waiting", id=goal, stop_reason="later", resume_in=600)
    # The test shares the host's socket, so that the death is seen before the connection ends.
    with socket.socket(socket.AF_UNIX) as shared, shared.makefile("rb") as answers:
        command = [sys.executable, "-S", "-c", CONNECTS_FOR_ANOTHER, str(shared.fileno()), path]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [shared.fileno()]}
        with subprocess.Popen(command, env=roost.env, **pipes) as host:
            host.stdout.readline()
            worker = wire.call("workers.start", host=host.pid, command=["true"], follow=True)["result"]["id"]
            for request in (
                line(1, "hello", path=str(roost.project)),
                line("parked", "hosts.poll", wait=None) + line(2, "daemon.status"),
            ):
                shared.sendall(request)
                assert b'"result"' in answers.readline()
            daemon.suspend()
            wait_until(lambda: daemon.status() == psutil.STATUS_STOPPED, "the daemon to stop")
        clock.set(700)
        daemon.resume()
        ended = me.worker(worker, wait=None)

    assert (ended.state, ended.goals, me.next_goal().id) == ("lost", [], goal)
