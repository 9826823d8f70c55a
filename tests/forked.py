"""How a fork becomes the process that an exec would have started."""

import contextlib
import ctypes
import gc
import os
import runpy
import signal
import sys
import traceback
import warnings
from pathlib import Path

_INHERITED = []


def _show_as(args, env):
    """Other processes read these from where the kernel put them at the exec, so they are written there too."""
    os.environ.clear()
    os.environ.update(env)
    bounds = [int(field) for field in Path("/proc/self/stat").read_text().rpartition(")")[2].split()[45:49]]
    for words, start, end in ((args, *bounds[:2]), (map("=".join, env.items()), *bounds[2:])):
        block = b"\0".join(map(os.fsencode, words))[: end - start - 1]
        ctypes.memmove(start, block.ljust(end - start, b"\0"), end - start)
    Path("/proc/self/comm").write_text(os.path.basename(args[0]))


def _as_after_an_exec(streams):
    # What the parent had open must never be finalized here, where its descriptors will mean other files.
    gc.freeze()
    _INHERITED.extend((sys.stdin, sys.stdout, sys.stderr))
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.closerange(len(streams), max(map(int, os.listdir("/proc/self/fd"))) + 1)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        is_errors = name == "stderr"
        options = {"buffering": 1, "errors": "backslashreplace"} if is_errors else {"errors": "surrogateescape"}
        file = open(number, "w" if number else "r", encoding="utf-8", newline="\n", closefd=False, **options)  # noqa: SIM115
        setattr(sys, name, file)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)


def _run(argv):
    sys.argv = argv
    # Loading a module ahead of running it is the purpose here.
    warnings.filterwarnings("ignore", ".* found in sys.modules", module="runpy")
    try:
        if argv[0].startswith("roost."):
            runpy.run_module(argv[0], run_name="__main__", alter_sys=True)
        else:
            sys.path.insert(0, os.path.dirname(argv[0]))
            runpy.run_path(argv[0], run_name="__main__")
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
            return 1
        return end.code or 0
    return 0


def become(order, streams):
    """Never returns. The last of the streams is told the pid, once the process looks as it should."""
    status = 1
    try:
        _as_after_an_exec(streams)
        _show_as(order["args"], order["env"])
        os.chdir(order["cwd"])
        os.umask(order["umask"])
        if order["new_session"]:
            os.setsid()
        with open(len(streams) - 1, "w") as news:
            news.write(str(os.getpid()))
        status = _run(order["argv"])
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(status)
