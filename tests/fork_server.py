"""Imports the daemon or its clients once, and forks a process for each order that `forks.py` gives."""

import ctypes
import gc
import importlib
import json
import os
import pkgutil
import select
import shutil
import signal
import socket
import sys
import threading

import trio
from pydantic import BaseModel

import forks
from forked import become

_CLONE_PARENT = 0x8000
_RARELY_NEEDED = ("__main__", "roost.cli.top", "roost.peers.agent.tools.mcp_servers")


def _load(package):
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        if not module.name.endswith(_RARELY_NEEDED):
            (_load if module.ispkg else importlib.import_module)(module.name)


def _build_models(base=BaseModel):
    for model in base.__subclasses__():
        if model.__module__.startswith("roost."):
            model.model_rebuild()
            _build_models(model)


def load_daemon(folder):
    """With all that each daemon would otherwise work out at first use, and always alike."""
    _load("roost.daemon")
    importlib.import_module("jsonschema")
    from roost.daemon.app.catalog import METHODS
    from roost.storage import opening
    from roost.storage.database import Statement

    _build_models()
    for method in METHODS.values():
        _ = method.validate, method.serialize
    for query in [each for each in gc.get_objects() if issubclass(type(each), Statement)]:
        _ = query.sql
    opening._write_schema(f"{folder}/empty.db")
    opening._write_schema = lambda path: shutil.copyfile(f"{folder}/empty.db", path)


def load_client(_):
    from roost.peers import prices
    from roost.peers.agent.providers import http

    _load("roost.cli")
    _load("roost.peers")
    for name in (
        "roost.daemon.config.edit",
        "roost.daemon.config.keys",
        "roost.daemon.text.yaml_text",
        "tomlkit",
        "dotenv",
    ):
        importlib.import_module(name)
    _build_models()
    for wire in http.WIRE_FORMATS.values():
        http._library(wire.LIBRARY)
    prices.find("any model")


def fork_sibling():
    """As `os.fork`, but the new process is a child of this one's parent. The daemon checks who started a host."""
    python = ctypes.pythonapi
    python.PyOS_BeforeFork()
    pid = python.syscall(*map(ctypes.c_long, (forks.CLONE_CALL, _CLONE_PARENT | signal.SIGCHLD, 0, 0, 0, 0)))
    (python.PyOS_AfterFork_Parent if pid else python.PyOS_AfterFork_Child)()
    assert pid >= 0, "clone failed"
    return pid


def fork_child(order, streams):
    if threading.active_count() > 1 or trio.lowlevel.in_trio_run():
        return False
    if not os.fork():
        become(order, streams)
    return True


def serve(listener, is_daemons):
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection, connection.makefile("rb") as file:
            streams, order = socket.recv_fds(connection, 1, 4)[1], file.read()
        # The caller may have been killed half way.
        if order.endswith(b"}"):
            if not (pid := os.fork() if is_daemons else fork_sibling()):
                become(json.loads(order), streams)
            if is_daemons:
                # The daemon itself is that process's fork, and nobody's child.
                os.waitpid(pid, 0)
        for stream in streams:
            os.close(stream)


if __name__ == "__main__":
    kind, folder, descriptor = sys.argv[1:4]
    # This folder's modules must not hide a program's own.
    del sys.path[0]
    gc.disable()
    {"daemon": load_daemon, "client": load_client}[kind](folder)
    gc.freeze()
    gc.enable()
    with forks.instead_of_exec(folder, fork_child), socket.socket(fileno=int(descriptor)) as listener:
        serve(listener, kind == "daemon")
    os._exit(0)
