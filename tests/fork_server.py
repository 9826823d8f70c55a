"""Imports one of Roost's programs once, and forks a process for each order to run it. `forks.py` gives the orders.

A fork takes on the order's arguments, environment, folder, umask, session and streams, and runs the real entry point.
"""

import contextlib
import ctypes
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import socket
import sys
from pathlib import Path

_FOR_LIFE = contextlib.ExitStack()


def load_daemon(_):
    importlib.import_module("roost.daemon.startup")
    from roost.daemon.table import METHODS
    from roost.storage.database import Query

    # What each daemon would otherwise work out at first use, and always alike.
    for method in METHODS.values():
        _ = method.validate
    for query in [each for each in gc.get_objects() if type(each) is Query]:
        _ = query.sql


def load_command(folder):
    from roost.cli import commands

    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    importlib.import_module("roost.cli.root")
    sys.path.append(str(Path(__file__).parent))
    from forks import Forks

    sys.path.pop()
    _FOR_LIFE.enter_context(Forks(folder).start_daemons())


def next_order(listener):
    """Returns in a process whose streams are the order's. Its parent reports how it ends."""
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        if os.fork():
            connection.close()
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            continue
        listener.close()
        with connection, connection.makefile("rb") as lines:
            streams = socket.recv_fds(connection, 1, 3)[1]
            order = json.loads(lines.readline())
            pid = os.fork()
            for number, stream in enumerate(streams):
                if not pid:
                    os.dup2(stream, number)
                os.close(stream)
            if not pid:
                return order
            with contextlib.suppress(ConnectionError):
                connection.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def show_as(args, env):
    """Other processes read these from where the kernel put them at the exec, so they are written there too."""
    os.environ.clear()
    os.environ.update(env)
    bounds = [int(field) for field in Path("/proc/self/stat").read_text().rpartition(")")[2].split()[45:49]]
    for words, start, end in ((args, *bounds[:2]), (map("=".join, env.items()), *bounds[2:])):
        block = b"\0".join(map(os.fsencode, words))[: end - start - 1]
        ctypes.memmove(start, block.ljust(end - start, b"\0"), end - start)
    Path("/proc/self/comm").write_text(os.path.basename(args[0]))


def become(args, env, cwd, umask, start_new_session):
    show_as(args, env)
    os.chdir(cwd)
    os.umask(umask)
    if start_new_session:
        os.setsid()
    if args[0] == sys.executable:
        sys.argv = args[-1:]
        runpy.run_module(args[-1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = args
        runpy.run_path(args[0], run_name="__main__")


if __name__ == "__main__":
    program, folder, descriptor = sys.argv[1:4]
    gc.disable()
    {"daemon": load_daemon, "command": load_command}[program](folder)
    gc.freeze()
    gc.enable()
    become(**next_order(socket.socket(fileno=int(descriptor))))
