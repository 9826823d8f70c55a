"""The mixed load. Each role is one step, which a process repeats until it is killed or told to stop."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from scratch import BIN

from roost.peers import Client, RoostError, connect

from .journal import note

RESOURCE, RECEIVER, STOP = "slots", "receiver-0", "stop"
JOB = [sys.executable, "-S", str(Path(__file__).with_name("job.py"))]
GOAL_JOB = [*JOB, "hosted", "0"]


def sender(me: Client, token: str) -> None:
    note("sending", token)
    id = me.send(RECEIVER, token).id
    note("sent", token, id)
    time.sleep(0.04)
    note("receipt", id, me.status(id).state)


def receiver(me: Client, _token: str = "") -> bool:
    if message := me.receive(timeout=0.2):
        note("got", message.text, message.id)
        me.ack(message.id)
        note("acked", message.id)
    return bool(message)


def adder(me: Client, token: str) -> None:
    note("adding", token)
    note("added", token, me.add_goal(token).id)
    time.sleep(0.25)


def taker(me: Client, _token: str) -> None:
    time.sleep(0.3)
    id = me.next_goal().id
    note("took", id)
    time.sleep(0.1)
    me.complete_goal(id)
    note("completed", id)


def keeper(me: Client, _token: str = "") -> None:
    """Does what the person would: resumes the goals that a death paused, and replaces a lost worker."""
    for goal in me.goals():
        if goal.status == "paused":
            me.resume_goal(goal.id)
    if not me.workers():
        me.start_worker(GOAL_JOB, follow=True)
    time.sleep(0.3)


def runner(_me: Client, token: str) -> None:
    done = subprocess.run(
        [BIN / "roost", "run", RESOURCE, "--", *JOB, "free", "1", token], stderr=subprocess.PIPE, encoding="utf-8"
    )
    note("ran", token, done.returncode, done.stderr)


def lead(me: Client, token: str) -> None:
    free, bound = (f"exec {shlex.join([*JOB, 'hosted', units])}" for units in "01")
    tasks = [
        {"id": "a", "run": free},
        {"id": "b", "run": bound, "resources": [RESOURCE]},
        {"id": "c", "run": free, "after": ["a"]},
        {"id": "d", "run": free, "after": ["b", "c"]},
    ]
    file = Path(f"{token}.json")
    file.write_text(json.dumps({"tasks": tasks}))
    note("starting", token)
    team = me.run_team(file, name=token)
    note("started", token, team.id)
    while (ended := me.wait_team(team)) and ended.status == "interrupted":
        me.resume_team(team)


ROLES = {role.__name__: role for role in (sender, receiver, adder, taker, keeper, runner, lead)}
NAMES = [f"{role}-0" for role in ROLES] + ["sender-1", "runner-1", "runner-2"]


def serve(name: str) -> None:
    step = ROLES[name.partition("-")[0]]
    while not os.path.exists(STOP):
        try:
            with connect(name) as me:
                while not os.path.exists(STOP):
                    try:
                        step(me, f"t{os.getpid()}-{time.time_ns():x}")
                    except RoostError as error:
                        if error.code != "QUEUE_EMPTY":
                            note("error", name, error.code, error.message)
        except RoostError as error:
            note("error", name, error.code, error.message)
