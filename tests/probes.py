"""Small tools for the tests of the daemon and of the Python client."""

import contextlib
import json
import socket
from unittest import mock

import pytest

from roost.peers import RoostError
from support import PATIENCE_SECONDS, read_line


@contextlib.contextmanager
def refused(code):
    with pytest.raises(RoostError) as caught:
        yield caught
    assert caught.value.code == code, caught.value


def texts(messages):
    return [message["text"] if isinstance(message, dict) else message.text for message in messages]


def line(id, method, /, **params):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode() + b"\n"


def code_of(answer):
    return answer["error"]["data"]["code"]


def pipeline(wire, requests):
    """The answers to `(method, params)` pairs that were written all at once, in the requests' order."""
    wire.socket.sendall(b"".join(line(id, method, **params) for id, (method, params) in enumerate(requests)))
    return sorted((wire.read() for _ in requests), key=lambda answer: answer["id"])


def park(wire, method, /, **params):
    """Returns once the daemon holds this wait: it has answered a request that came after it."""
    wire.socket.sendall(line("parked", method, wait=None, **params) + line("after", "daemon.status"))
    assert wire.read()["id"] == "after"


def finish(process, status=0):
    """The JSON that a spawned process prints before it exits."""
    out, err = process.communicate(timeout=2 * PATIENCE_SECONDS)
    assert process.returncode == status, (out, err)
    return json.loads(out)


def read_json(process):
    return json.loads(read_line(process))


def python(roost, program, *args, **options):
    return roost.spawn("-u", "-c", program, *args, program="python", **options)


def folder(roost, name):
    (made := roost.folder / name).mkdir(parents=True)
    return made


def repository_with_worktree(roost):
    """Makes the project a repository, and gives a linked worktree of it."""
    roost.git("init")
    roost.git("commit", "--allow-empty", "-m", "first")
    roost.git("worktree", "add", "-b", "feature", linked := roost.folder / "linked")
    return linked


@contextlib.contextmanager
def losing_the_answer_with(fragment):
    """The first answer that holds these bytes never reaches this process: its connection ends instead."""
    lost, receive = [], socket.socket.recv

    def lossy(connection, *args):
        chunk = receive(connection, *args)
        if lost or fragment not in chunk:
            return chunk
        lost.append(chunk)
        return b""

    with mock.patch.object(socket.socket, "recv", lossy):
        yield
    assert lost, "no such answer came"
