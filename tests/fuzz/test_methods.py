"""Every method of the table, with hostile parameters, from a person, from hosts and from their agents."""

import contextlib
import itertools
import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from fuzz import hostile
from fuzz.schemas import Values
from packages import package, tool
from roost.daemon.app.catalog import METHODS
from roost.peers.protocol.home import Home
from support import PATIENCE_SECONDS, Wire

SETTINGS = """
default_runner = "roost"
provider = "local"
providers.local = {base_url = "http://model.invalid/v1", model = "none"}
resources.build.commands = ["build"]
permissions.allow = ["edits"]
"""
TEAM = "tasks: [{id: a, prompt: x}, {id: b, run: 'true', after: a}]"
WORK = {
    "teams.run": {"file": "t.yaml", "text": TEAM},
    "workers.start": {},
    "conversations.start": {},
    "plans.start": {"request": "x"},
}
_CONNECT = """
import socket, sys
for number in sys.argv[2:]:
    socket.socket(fileno=int(number)).connect(sys.argv[1])
input("\\n")
"""


class HostWire(Wire):
    def __init__(self):
        self.socket = socket.socket(socket.AF_UNIX)
        self._lines = self.socket.makefile("rb")


@contextlib.contextmanager
def host(roost):
    """A child that the daemon takes for a host, with two connections of its own on which the test speaks."""
    wires = [HostWire(), HostWire()]
    numbers = [wire.socket.fileno() for wire in wires]
    command = [sys.executable, "-uIS", "-c", _CONNECT, Home(roost.home).socket, *map(str, numbers)]
    with subprocess.Popen(
        command, pass_fds=numbers, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=roost.env
    ) as child:
        try:
            child.stdout.readline()
            for wire in wires:
                wire.socket.settimeout(PATIENCE_SECONDS)
            yield child.pid, *wires
        finally:
            child.kill()
            for wire in wires:
                wire.close()


class Scene:
    """A new project with something of each kind in it, whose ids the fuzzer then knows."""

    def __init__(self, roost, random, pid):
        self.folder = Path(tempfile.mkdtemp(dir=roost.project))
        hostile.lay_traps(self.folder)
        self.values, self.accepted, self.faults = Values(random, self.folder, pid), set(), {}

    def ask(self, wire, name, /, **params):
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": name, "params": params})
        wire.socket.sendall(request.replace("Infinity", "1e999").encode() + b"\n")
        answer = json.loads(wire._lines.readline(), parse_constant=lambda word: self.faults.setdefault(name, word))
        if "result" in answer:
            self.accepted.add(name)
            self.values.learn(answer["result"], name.partition(".")[0])
        elif answer["error"]["data"]["code"] in ("INTERNAL", "STORAGE_FAILED"):
            self.faults[name] = repr(params)[:600]
        return answer

    def need(self, wire, name, /, **params):
        answer = self.ask(wire, name, **params)
        assert "result" in answer, answer
        return answer["result"]

    def furnish(self, person):
        for name in ("other", "person"):
            self.need(person, "hello", path=str(self.folder), name=name)
            self.need(person, "goals.add", objective="One")
            self.need(person, "resources.set", name="db", capacity=1)
            self.ask(person, "resources.request", resources={"db": 1})
        self.need(person, "goals.add", objective="Two")
        self.need(person, "goals.next")
        self.need(person, "messages.send", to="other", text="x")
        self.need(person, "peers.list", all=True)
        kit = package(self.folder / "kit", {"tools/say.json": tool(), "teams/t.yaml": TEAM})
        self.need(person, "extensions.install", path=str(kit), scope="project")

    def start(self, work, pid, person, hosts, agents):
        started = self.need(person, work, host=pid, **WORK[work])
        if work == "conversations.start":
            self.need(person, "conversations.send", id=started["id"], text="x")
        self.need(hosts, "hello", path=str(self.folder))
        orders = self.need(hosts, "hosts.poll")
        self.need(agents, "hello", path=str(self.folder), run=f"{orders['marker']}{orders['start'][0]['run'][1:]}/")
        if self.values.random.random() < 0.8:
            self.need(agents, "agents.open", directory=str(self.folder))
            self.need(agents, "turns.begin")


def test_no_parameters_make_a_method_fail_inside(served):
    (served.home / "config.toml").write_text(SETTINGS)
    schemas = {name: each.params.model_json_schema() for name, each in METHODS.items() if name != "daemon.stop"}
    works, accepted = itertools.cycle(WORK), set()
    person, newcomer = served.wire(), served.wire()

    @hostile.fuzz(len(WORK))
    def _(random):
        with host(served) as (pid, hosts, agents):
            scene = Scene(served, random, pid)
            scene.furnish(person)
            scene.start(next(works), pid, person, hosts, agents)
            calls = [*itertools.product((person, hosts, agents), schemas)]
            random.shuffle(calls)
            for wire, name in calls:
                scene.ask(newcomer if name == "hello" else wire, name, **scene.values.params(name, schemas[name]))
        accepted.update(scene.accepted)
        assert scene.faults == {}

    assert len(accepted) > len(schemas) / 2
