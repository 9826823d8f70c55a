"""Roost's programs as forks of processes that have already done their imports, which are most of their cost.

While `instead_of_exec` holds, `subprocess` starts them so. Each is still a process of its own that runs the real entry
point, with the parent, arguments, environment, folder, session and streams that an exec would have given it.
"""

import contextlib
import inspect
import json
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

CLONE_CALL = {"x86_64": 56, "aarch64": 220}.get(platform.machine())
# Only Linux lets a fork choose its parent, and show others its own environment.
AVAILABLE = sys.platform == "linux" and CLONE_CALL
_LANGUAGE = {"LANG": "C.UTF-8"}
_READ_AT_START = ("LANG", "LC_", "PYTHON", "TZ", "LD_", "OPENAI_LOG", "ANTHROPIC_LOG")
_ROOM_BYTES = 16384
_COMMAND = str(Path(sys.executable).with_name("roost"))
_LABS = str(Path(__file__).resolve().parents[1] / "labs")
_NEED_AN_EXEC = ("executable", "preexec_fn", "pass_fds", "shell", "uid", "gid", "gids")
_execute = subprocess.Popen._execute_child
_SIGNATURE = inspect.signature(_execute)


def _program(args, env):
    """The script or module of Roost's that these words run, with its arguments."""
    if args[0] != sys.executable:
        return [_COMMAND, *args[1:]] if shutil.which(args[0], path=env.get("PATH")) == _COMMAND else None
    if args[1:3] == ["-P", "-m"] and args[3].startswith("roost."):
        return args[3:]
    return args[1:] if args[1:] and args[1].startswith(_LABS) else None


def _order(given):
    """None for what a fork cannot stand in for."""
    if any(given[name] for name in _NEED_AN_EXEC) or not isinstance(given["args"], list | tuple):
        return None
    args = list(map(os.fsdecode, given["args"]))
    env = {name: os.fsdecode(value) for name, value in (os.environ if given["env"] is None else given["env"]).items()}
    read_at_start = {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}
    if read_at_start != _LANGUAGE or len(json.dumps(env)) > _ROOM_BYTES or not (argv := _program(args, env)):
        return None
    if given["umask"] != -1 or given["process_group"] != -1 or not os.path.isdir(cwd := given["cwd"] or "."):
        return None
    umask = int(Path("/proc/self/status").read_text().partition("Umask:")[2].split()[0], 8)
    place = {"cwd": os.path.realpath(cwd), "umask": umask, "new_session": given["start_new_session"]}
    return {"args": args, "argv": argv, "env": env, **place}


def ask_server(path, order, streams):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(path)
        socket.send_fds(server, [b"."], streams)
        server.sendall(json.dumps(order).encode())
    return True


@contextlib.contextmanager
def instead_of_exec(folder, fork_child=None):
    """`fork_child(order, streams)` says whether it could. Without it a server does that, for its own parent alone."""

    def fork(order, streams):
        if order["argv"] == ["roost.daemon"]:
            return ask_server(f"{folder}/daemon", order, streams)
        return fork_child(order, streams) if fork_child else ask_server(f"{folder}/client", order, streams)

    def execute(process, *arguments):
        given = _SIGNATURE.bind(process, *arguments).arguments
        if order := _order(given):
            ends = [given[name] for name in ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")]
            streams = [number if end == -1 else end for number, end in enumerate((ends[0], ends[3], ends[5]))]
            heard, told = os.pipe()
            with open(heard, "rb") as news:
                with open(told, "wb"):
                    is_forked = fork(order, [*streams, told])
                if is_forked:
                    process.pid, process._child_created = int(news.read()), True
                    return process._close_pipe_fds(*ends)
        return _execute(process, *arguments)

    subprocess.Popen._execute_child = execute
    try:
        yield
    finally:
        subprocess.Popen._execute_child = _execute


@contextlib.contextmanager
def serving():
    """The folder of two servers' sockets, so that a client has none of the daemon's state. Each ends with its stdin."""
    with tempfile.TemporaryDirectory(prefix="roost-forks-", dir="/tmp") as folder, contextlib.ExitStack() as servers:
        room = "." * _ROOM_BYTES
        for kind in ("daemon", "client"):
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(f"{folder}/{kind}")
                listener.listen()
                script, descriptor = Path(__file__).with_name("fork_server.py"), listener.fileno()
                server = subprocess.Popen(
                    [sys.executable, script, kind, folder, str(descriptor), room[:1024]],
                    **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
                    pass_fds=[descriptor],
                    cwd="/",
                    env=_LANGUAGE | {"HOME": folder, "ROOM": room, "PYDANTIC_DISABLE_PLUGINS": "__all__"},
                )
            servers.callback(_end, server)
        yield folder


def _end(server):
    _, complaints = server.communicate()
    assert server.returncode == 0, complaints.decode()


if __name__ == "__main__":
    # One start, which compiles what the servers import.
    with serving():
        pass
