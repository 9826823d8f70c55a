"""The blocking Python client."""

import dataclasses
import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from probes import finish, python, refused, texts
from roost.peers import connect
from support import read_line, wait_until


def test_a_received_message_is_consumed_by_the_next_receive_a_reply_an_ack_or_a_clean_close(roost):
    def states():
        return [sender.status(receipt.id).state for receipt in sent]

    sender = roost.connect("sender")
    with connect("me", path=roost.project) as me:
        assert me.receive(timeout=0) is me.receive(timeout=0.01) is None
        sent = [sender.send("me", str(number)) for number in range(5)]
        first = me.receive(timeout=5)
        assert (first.id, first.sender, first.text) == (sent[0].id, "sender", "0")
        assert states() == ["delivered", "accepted", "accepted", "accepted", "accepted"]
        second = me.receive()
        assert states()[:3] == ["consumed", "delivered", "accepted"]
        me.reply(second.id, "thanks")
        me.ack(me.receive().id)
        me.receive()
        assert states() == ["consumed", "replied", "consumed", "delivered", "accepted"]
    assert states() == ["consumed", "replied", "consumed", "consumed", "accepted"]
    assert [peer.name for peer in sender.peers()] == ["sender"]
    me.close()
    with refused("SESSION_ENDED"):
        me.send("sender", "closed")


def test_a_message_comes_again_after_its_reader_raises_or_is_killed(roost):
    sent = roost.connect("me")
    id = sent.send("me", "important").id
    sent.close()
    with pytest.raises(ZeroDivisionError), connect("me", roost.project) as me:
        assert me.receive(0).id == id
        raise ZeroDivisionError

    reader = python(roost, "from roost.peers import connect\nprint(connect('me').receive(0).id)\ninput()")
    assert read_line(reader) == id
    reader.kill()
    reader.wait()
    assert roost.connect("me").receive(0).id == id


def test_threads_share_a_client_and_each_gets_its_own_answer(roost):
    def answer_all():
        for _ in range(40):
            question = echo.receive(30)
            echo.reply(question.id, question.text.upper())

    me, echo = roost.connect("me"), roost.connect("echo")
    questions = [f"question {number}" for number in range(40)]
    with ThreadPoolExecutor(9) as pool:
        answering = pool.submit(answer_all)
        receipts = list(pool.map(lambda text: me.send("echo", text, wait=30), questions))
        answering.result()
    assert texts(receipt.reply for receipt in receipts) == [text.upper() for text in questions]
    assert me.receive(0) is None
    assert me.whoami().unread == 0
    assert me.send("echo", "unanswered", wait=0.01).reply is None


def test_closing_a_client_ends_a_wait_in_another_thread(roost):
    me, other = roost.connect("me"), roost.connect("other")
    sent = other.send("me", "first")
    me.receive(0)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(me.receive, 10)
        wait_until(lambda: other.status(sent.id).state == "consumed", "the wait to begin")
        me.close()
        # Mail that comes now belongs to the next session.
        assert other.send("me", "second").state == "accepted"
        with refused("SESSION_ENDED"):
            waiting.result()


def test_goals_teams_and_events_are_typed_methods(roost):
    me = roost.connect("me")
    goal = me.add_goal("ship it")
    assert (me.next_goal().owner, me.complete_goal().status) == ("me", "complete")
    assert [found.id for found in me.goals(all=True)] == [goal.id]
    with refused("QUEUE_EMPTY"):
        me.next_goal()

    (file := roost.project / "team.yaml").write_text("tasks: [{id: greet, run: echo hello}]")
    team = me.wait_team(me.run_team(file).name, timeout=30)
    assert [(task.id, task.status, task.output.strip()) for task in team.tasks] == [("greet", "completed", "hello")]
    assert all(map(dataclasses.is_dataclass, (goal, team, me.events()[0])))


def test_clients_leave_no_descriptors_whether_they_close_or_are_refused(roost):
    roost.connect("me")
    with refused("INVALID_PARAMS"):
        connect("lost", roost.folder / "missing")
    base = psutil.Process(os.getpid()).num_fds()
    for _ in range(20):
        with connect("brief", roost.project), refused("NAME_IN_USE"):
            connect("brief", roost.project)
    assert psutil.Process(os.getpid()).num_fds() <= base


def test_the_blocking_client_loads_nothing_but_the_standard_library(roost):
    program = """
import json, sys
before = set(sys.modules)
from roost.peers import connect
print(json.dumps(sorted({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)))
"""
    assert finish(python(roost, program)) == ["roost"]
