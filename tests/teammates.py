"""Configuring `acp_agent` as a runner, scripting it, and reading what it was sent."""

import json
import sys
from pathlib import Path

from support import wait_until
from workloads import lines

AGENT = [sys.executable, "-IS", str(Path(__file__).with_name("acp_agent.py"))]


def configure(roost, **settings):
    """`fake` is the default runner, whatever else this machine has on PATH."""
    runners = {"fake": {"command": AGENT}} | settings.pop("runners", {})
    roost.home.mkdir(mode=0o700, exist_ok=True)
    (roost.home / "config.json").write_text(json.dumps({"default_runner": "fake", "runners": runners, **settings}))


def script(*turns):
    return f"SCRIPT {json.dumps(turns)}"


def prompt(*steps, **keys):
    """A task of one turn."""
    return {"prompt": script(steps), **keys}


def journal(roost, key, of=None):
    entries = map(json.loads, lines(Path(roost.env["HOME"], "journal")))
    return [entry[key] for entry in entries if key in entry and of in (None, entry["for"])]


def notice(client, kind):
    return wait_until(lambda: next((each for each in client.notices() if each.kind == kind), None), kind)


def repository(roost):
    roost.git("init")
    roost.git("commit", "--allow-empty", "-m", "Start")
