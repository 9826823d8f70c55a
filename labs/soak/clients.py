"""The mixed load. Each role is one step, which a process repeats until it is killed or told to stop."""

import json
import os
import random
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from scratch import BIN

from roost.peers import Client, RoostError, connect

from .journal import CAPACITY, JOBS, RESOURCE, note, occupying

RECEIVERS, STOP, WORKERS = ("receiver-0", "receiver-1"), "stop", 2
JOB = [sys.executable, "-S", str(Path(__file__).with_name("job.py"))]
GOAL_JOB = [*JOB, "hosted", "0"]


def _insist(me: Client, change: Callable[..., Any], *args: str) -> Any:
    """For a change that must follow the last one, however long the disk is full."""
    while True:
        try:
            return change(*args)
        except RoostError as error:
            if error.code not in ("STORAGE_FAILED", "DAEMON_UNAVAILABLE"):
                raise
            _note_error(me.name, error)


def _note_error(name: str, error: RoostError) -> None:
    note("error", name, error.code, error.message)
    time.sleep(0.1)


def sender(me: Client, token: str) -> None:
    """Some are long, and some are sent twice under one key, as a script would."""
    to, text = random.choice(RECEIVERS), token.ljust(random.choice([0, 0, 0, 20_000]))
    key = random.choice([None, None, token])
    note("sending", token)
    try:
        id = me.send(to, text, key=key).id
    except RoostError as error:
        note("unsent", token, error.code)
        raise
    note("sent", token, id)
    time.sleep(0.03)
    if key:
        note("sent", token, me.send(to, text, key=key).id)
    note("receipt", id, me.status(id).state)


def asker(me: Client, token: str) -> None:
    note("sending", question := f"{token}?")
    note("sent", question, me.send(random.choice(RECEIVERS), question).id)
    receiver(me)


def receiver(me: Client, _token: str = "") -> bool:
    if message := me.receive(timeout=0.2):
        note("got", text := message.text.rstrip(), message.id)
        if text.endswith("?"):
            note("sent", f"{text}!", _insist(me, partial(me.reply, key=text), message.id, f"{text}!").id)
        else:
            me.ack(message.id)
        note("acked", message.id)
    return bool(message)


def adder(me: Client, token: str) -> None:
    """In bursts that outlast a taker's pause. One at a time, the waiting workers would get every goal."""
    for objective in (f"{token}-{number}" for number in range(3 * WORKERS)):
        note("adding", objective)
        note("added", objective, me.add_goal(objective).id)
    time.sleep(1.2)


def taker(me: Client, _token: str) -> None:
    time.sleep(0.3)
    id = me.next_goal().id
    note("took", id)
    with occupying(f"work-{id}"):
        time.sleep(0.1)
    _insist(me, me.complete_goal, id)
    note("completed", id)


def keeper(me: Client, _token: str = "") -> None:
    """Does what the person would: resumes the goals that a death paused, and replaces lost workers."""
    for goal in me.goals():
        if goal.status == "paused":
            me.resume_goal(goal.id)
    if len(me.workers()) < WORKERS:
        me.start_worker(GOAL_JOB, follow=True)
    time.sleep(0.3)


def runner(_me: Client, token: str) -> None:
    units = random.choice("112")
    command = [BIN / "roost", "run", f"{RESOURCE}={units}", "--", *JOB, "free", units, token]
    done = subprocess.run(command, stderr=subprocess.PIPE, encoding="utf-8")
    note("ran", token, done.returncode, done.stderr)


def holder(me: Client, _token: str) -> None:
    """A grant that follows no command, and ends with the session."""
    id = me.request(RESOURCE).id
    with occupying(RESOURCE, CAPACITY):
        note("held", id)
        time.sleep(0.15)
    _insist(me, me.release_resource, id)
    time.sleep(0.2)


def lead(me: Client, token: str) -> None:
    free, bound, flaky = (f"exec {shlex.join(JOB)} {how}" for how in ("hosted 0", "hosted 1", "flaky 0"))
    tasks = [
        {"id": "a", "run": free},
        {"id": "b", "run": bound, "resources": [RESOURCE]},
        {"id": "c", "run": flaky, "retries": 1},
        {"id": "d", "run": free, "after": ["a"]},
        {"id": "e", "run": bound, "resources": [RESOURCE], "after": ["b", "c", "d"]},
    ]
    file = Path(f"{token}.json")
    file.write_text(json.dumps({"tasks": tasks}))
    note("starting", token)
    team = me.run_team(file, name=token, jobs=JOBS)
    note("started", token, team.id)
    while (ended := me.wait_team(team)) and ended.status == "interrupted":
        me.resume_team(team, jobs=JOBS)


_ROLES = {sender: 3, asker: 1, receiver: len(RECEIVERS), adder: 1, taker: 2, keeper: 1, runner: 2, holder: 3, lead: 2}
STEPS = {f"{role.__name__}-{number}": role for role, count in _ROLES.items() for number in range(count)}
READERS = [*RECEIVERS, "asker-0"]
"""In the order in which mail flows."""


def serve(name: str) -> None:
    while not os.path.exists(STOP):
        try:
            with connect(name) as me:
                while not os.path.exists(STOP):
                    try:
                        STEPS[name](me, f"t{os.getpid()}-{time.time_ns():x}")
                    except RoostError as error:
                        if error.code != "QUEUE_EMPTY":
                            _note_error(name, error)
        except RoostError as error:
            _note_error(name, error)
