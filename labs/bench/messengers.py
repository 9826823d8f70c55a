"""The ways of passing a message that are compared, each driven as its own users would."""

import json
import subprocess
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil
from scratch import BIN, Scratch, wait_until

from roost.peers import connect

from .others import Peers

MESSAGE_BYTES = 100

Send = Callable[[str, str], object]
"""Takes a recipient and a text, and returns once it has the receipt."""


def new_text() -> str:
    return uuid.uuid4().hex.ljust(MESSAGE_BYTES, "x")


class Messenger(ABC):
    label: str
    process_start: str
    """Who pays for starting a process inside the timed span."""
    servers: list[psutil.Process]

    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch
        self.servers = []

    @abstractmethod
    def mailbox(self, name: str) -> str:
        """Make a recipient, and return its address."""

    @abstractmethod
    def sender(self, name: str) -> Send: ...

    @abstractmethod
    def receive(self, mailbox: str) -> Iterator[str]:
        """Each text as soon as it arrives, without end."""

    @abstractmethod
    def is_awaited(self, mailbox: str) -> bool:
        """Whether its receiver has got as far as listening, as well as the product can tell."""

    @abstractmethod
    def stored(self, mailbox: str) -> list[str]:
        """The texts in a mailbox that nobody has read."""


class _Roost(Messenger):
    def __init__(self, scratch: Scratch, *, apart_as: str | None = None) -> None:
        """With `apart_as` it has that label, and a home and a daemon of its own."""
        super().__init__(scratch)
        self.label = apart_as or self.label
        self.home = scratch.folder / apart_as if apart_as else Path(scratch.env["ROOST_HOME"])
        self.servers = [psutil.Process(self._ask("daemon", "start")["pid"])]

    def _ask(self, *arguments: str) -> Any:
        return json.loads(self.scratch.run("env", f"ROOST_HOME={self.home}", BIN / "roost", *arguments, "--json"))

    def _own(self, name: str) -> str:
        """The client and the shell share a daemon, and must not share names."""
        return f"{type(self).__name__}-{name}"

    def mailbox(self, name: str) -> str:
        with connect(self._own(name), self.scratch.project, home=self.home) as peer:
            return peer.name

    def is_awaited(self, mailbox: str) -> bool:
        # Roost shows no waiting reader. Its readers have no timer, so one that is asleep is waiting.
        return True

    def stored(self, mailbox: str) -> list[str]:
        return [message["text"] for message in self._ask("--as", mailbox, "peers", "inbox")]


class RoostClient(_Roost):
    label = "Roost client"
    process_start = "nobody"

    def sender(self, name: str) -> Send:
        return connect(self._own(name), self.scratch.project, home=self.home).send

    def receive(self, mailbox: str) -> Iterator[str]:
        with connect(mailbox, self.scratch.project, home=self.home) as peer:
            while message := peer.receive():
                yield message.text


class RoostShell(_Roost):
    label = "Roost shell"
    process_start = "each send (Python)"

    def sender(self, name: str) -> Send:
        return lambda to, text: self.scratch.run(BIN / "roost", "--as", self._own(name), "peers", "send", to, text)

    def receive(self, mailbox: str) -> Iterator[str]:
        follow = ("--as", mailbox, "peers", "inbox", "--consume", "--follow", "--json")
        for line in self.scratch.start(BIN / "roost", *follow, stdout=subprocess.PIPE).stdout:
            yield json.loads(line)["text"]


class Hcom(Messenger):
    label = "hcom"
    process_start = "each send (native)"

    def __init__(self, scratch: Scratch, program: str) -> None:
        super().__init__(scratch)
        self._program = program
        scratch.env["HCOM_DIR"] = str(scratch.folder / "hcom")
        # With this file it does not look for an update, which would cost it time.
        flag = scratch.folder / "hcom/.tmp/flags/update_check"
        flag.parent.mkdir(parents=True)
        flag.touch()

    def mailbox(self, name: str) -> str:
        self.scratch.run(self._program, "start", "--as", name)
        return name

    def sender(self, name: str) -> Send:
        self.mailbox(name)
        return lambda to, text: self.scratch.run(self._program, "send", f"@{to}", "--name", name, "--", text)

    def receive(self, mailbox: str) -> Iterator[str]:
        while True:
            listener = self.scratch.start(self._program, "listen", "--name", mailbox, "--json", stdout=subprocess.PIPE)
            with listener:
                for line in listener.stdout:
                    yield json.loads(line)["text"]

    def is_awaited(self, mailbox: str) -> bool:
        agents = json.loads(self.scratch.run(self._program, "list", "--json"))
        return any(agent["name"] == mailbox and agent["status"] == "listening" for agent in agents)

    def stored(self, mailbox: str) -> list[str]:
        events = self.scratch.run(self._program, "events", "--mention", mailbox, "--last", "1000000", "--full")
        return [json.loads(line)["data"]["text"] for line in events.splitlines()]


class Redis(Messenger):
    label = "Redis streams"
    process_start = "nobody"

    def __init__(self, scratch: Scratch, program: str) -> None:
        super().__init__(scratch)
        self._socket = scratch.folder / "redis.sock"
        place = ("--port", "0", "--unixsocket", self._socket, "--dir", scratch.folder)
        durability = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")
        self.servers = [psutil.Process(scratch.start(program, *place, *durability, stdout=subprocess.DEVNULL).pid)]
        wait_until(self._socket.exists, "Redis listens")
        self._client = self._connect()

    def _connect(self) -> Any:
        import redis

        return redis.Redis(unix_socket_path=str(self._socket), decode_responses=True, socket_timeout=None, protocol=2)

    def mailbox(self, name: str) -> str:
        return name

    def sender(self, name: str) -> Send:
        client = self._connect()
        return lambda to, text: client.xadd(to, {"from": name, "text": text})

    def receive(self, mailbox: str) -> Iterator[str]:
        client, last = self._connect(), "0"
        while True:
            [(_, [(last, fields)])] = client.xread({mailbox: last}, count=1, block=0)
            yield fields["text"]

    def is_awaited(self, mailbox: str) -> bool:
        return self._client.info("clients")["blocked_clients"] > 0

    def stored(self, mailbox: str) -> list[str]:
        return [fields["text"] for _, fields in self._client.xrange(mailbox)]


_PROGRAMS = {Hcom: "hcom", Redis: "redis-server"}


def set_up(scratch: Scratch, peers: Peers, *kinds: type[Messenger]) -> list[Messenger]:
    """Those of `kinds` that are installed."""
    ours = [kind(scratch) for kind in kinds if kind not in _PROGRAMS]
    return ours + [kind(scratch, peers[_PROGRAMS[kind]]) for kind in kinds if _PROGRAMS.get(kind) in peers]
