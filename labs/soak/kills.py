"""SIGKILL for the daemon, hosts and clients under the mixed load, and then the healing."""

import contextlib
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import psutil
from scratch import BIN, PATIENCE_SECONDS, Scratch, require, scratch_home, wait_until

from roost.peers import Client, RoostError, connect

from . import audit, clients, journal

DAEMON, HOST, CLIENT, RUN = "daemon", "host", "client", "roost run"
WORDS = {DAEMON: "-m roost.daemon", HOST: "-m roost.peers.host ", RUN: f"roost run {clients.RESOURCE}"}


def _running(scratch: Scratch, words: str = "") -> dict[psutil.Process, str]:
    found = {}
    for process in scratch.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            line = " ".join(process.cmdline()) + " "
            if words in line:
                found[process] = line
    return found


def _start(scratch: Scratch, name: str) -> subprocess.Popen[bytes]:
    return scratch.start(sys.executable, Path(__file__).parent, "--client", name)


def _kill_one(scratch: Scratch, kind: str, pick: float) -> bool:
    victims = list(_running(scratch, WORDS[kind]))
    with contextlib.suppress(psutil.NoSuchProcess):
        # Most hosts die with work in hand. The rest die at any moment, also as they start.
        if kind == HOST and pick < 0.7:
            victims = [host for host in victims if host.children()] or victims
        if victims:
            victims[int(pick * 1000) % len(victims)].kill()
            return True
    time.sleep(0.05)
    return False


def _await_a_send() -> None:
    with open(journal.path(), "rb") as file:
        file.seek(0, 2)
        wait_until(lambda: b'["sending"' in file.read(), "a sender goes on")
        wait_until(lambda: b'["sent"' in file.read(), "a send is acknowledged")


def _storm(scratch: Scratch, kills: int, seed: int) -> Counter[str]:
    chance, done = random.Random(seed), Counter[str]()
    load = {name: _start(scratch, name) for name in clients.NAMES}
    wait_until(lambda: journal.read("started") and journal.read("acked"), "the load begins")
    for kind in chance.choices([DAEMON, HOST, CLIENT, RUN], [4, 5, 8, 3], k=kills):
        time.sleep(chance.uniform(0, 0.4))
        pick = chance.random()
        journal.note("kill", kind)
        if kind == CLIENT:
            name = clients.NAMES[int(pick * len(load))]
            load[name].kill()
            require(load[name].wait() == -signal.SIGKILL, f"{name} lives until it is killed")
            load[name] = _start(scratch, name)
        else:
            wait_until(lambda kind=kind, pick=pick: _kill_one(scratch, kind, pick), f"there is a {kind} to kill")
        # Now and then the next kill comes while the daemon is away.
        if kind == DAEMON and pick < 0.8:
            _await_a_send()
        done[kind] += 1
    (scratch.project / clients.STOP).touch()
    for name, process in load.items():
        wait_until(lambda process=process: process.poll() is not None, f"{name} finishes its step")
        require(process.returncode == 0, f"{name} ends well")
    return done


def _finish_team(me: Client, name: str) -> Any | None:
    try:
        team = me.wait_team(name, timeout=PATIENCE_SECONDS)
    except RoostError as error:
        if error.code != "NOT_FOUND":
            raise
        return None
    if team and team.status == "interrupted":
        team = me.wait_team(me.resume_team(team), timeout=PATIENCE_SECONDS)
    require(team, f"team {name} ends")
    return team


def _heal(scratch: Scratch, me: Client) -> dict[str, Any]:
    while clients.receiver(me):
        pass
    with connect("healer") as healer:
        if healer.goals():
            for _ in range(4):
                healer.start_worker(clients.GOAL_JOB, follow=True)
        teams = {name: team for (name,) in journal.read("starting") if (team := _finish_team(healer, name))}
        wait_until(lambda: clients.keeper(healer) or not healer.goals(), "every goal finishes")
        healer.stop_workers()
    scratch.run(BIN / "roost", "run", f"{clients.RESOURCE}={journal.CAPACITY}", "--timeout", "30s", "--", "true")
    return teams


def _orphans(scratch: Scratch) -> list[str]:
    """What outlives the patience, but for one daemon."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        lines = sorted(_running(scratch).values(), key=lambda line: WORDS[DAEMON] not in line)
        if len(lines) <= 1 or time.monotonic() > deadline:
            return lines[1:]
        time.sleep(0.1)


def run(kills: int, seed: int) -> list[str]:
    """The faults found."""
    with scratch_home() as scratch:
        journal.note("seed", seed)
        scratch.run(BIN / "roost", "resources", "set", clients.RESOURCE, "--capacity", str(journal.CAPACITY))
        connect(clients.RECEIVER, scratch.project).close()
        began = time.monotonic()
        done = _storm(scratch, kills, seed)
        stormed = time.monotonic()
        print(f"{kills} kills with seed {seed} in {stormed - began:.0f} s: {dict(done)}")
        with contextlib.chdir(scratch.project), connect(clients.RECEIVER) as me:
            teams = _heal(scratch, me)
            print(f"Healed in {time.monotonic() - stormed:.0f} s.")
            claims = audit.claims(me, teams) | {"no process is left but the daemon": _orphans(scratch)}
        log = (scratch.folder / "roost" / "daemon.log").read_text()
        claims["the daemon logs no trace"] = [log[log.index("Traceback") :][:3000]] if "Traceback" in log else []
        print("Journal:", dict(Counter(kind for kind, *_ in journal.entries())))
        print("Errors that clients saw:", dict(Counter(code for _, code, _ in journal.read("error"))))
    for claim, breaches in claims.items():
        print(f"  FAIL {claim}: {len(breaches)}, such as {breaches[:3]}" if breaches else f"  ok   {claim}")
    return [claim for claim, breaches in claims.items() if breaches]
