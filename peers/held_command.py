"""A command whose process exists before it may start, so that a grant can follow that very process.

It is forked into the caller's process group, so the terminal, Ctrl-C and Ctrl-Z work as for any command.
"""

import errno
import marshal
import os
import signal
import sys
from typing import NoReturn

_PASSED_ON = {signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
_FROM_TERMINAL = {signal.SIGINT, signal.SIGQUIT}
_SI_KERNEL = 0x80


class HeldCommand:
    def __init__(self, argv: list[str], directory: str | None) -> None:
        """Make this before any socket or thread. If this process dies first, the command never starts."""
        held, self._release = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            os.close(self._release)
            _hold(held, argv, directory)
        os.close(held)

    def run(self, env: dict[str, str]) -> int:
        """Start it with these variables added, and give its exit status: negative for a signal."""
        awaited = {signal.SIGCHLD, *_PASSED_ON, *_FROM_TERMINAL}
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
        try:
            with open(self._release, "wb") as pipe:
                pipe.write(marshal.dumps(env))
        except BrokenPipeError:
            pass  # It was killed while it waited, which the next lines report.
        while not (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            number, has_it_too = _next_signal(awaited)
            if number != signal.SIGCHLD and not has_it_too:
                os.kill(self.pid, number)
        return os.waitstatus_to_exitcode(ended[1])


def _next_signal(awaited: set[signal.Signals]) -> tuple[int, bool]:
    """A signal, and whether it came from the terminal, which sends to the whole group."""
    if sys.platform == "darwin":
        number = signal.sigwait(awaited)
        return number, number in _FROM_TERMINAL
    info = signal.sigwaitinfo(awaited)
    return info.si_signo, info.si_signo in _FROM_TERMINAL and info.si_code == _SI_KERNEL


def end_by_signal(number: int) -> None:
    """End as the command did, so that a shell's loop stops on Ctrl-C."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
    signal.raise_signal(number)


def _hold(held: int, argv: list[str], directory: str | None) -> NoReturn:
    status = 125
    try:
        # Python changed these for itself.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        if directory:
            os.chdir(directory)
        folders = [""] if "/" in argv[0] else os.get_exec_path()
        with open(held, "rb") as pipe:
            if released := pipe.read():
                status = _execute(argv, folders, marshal.loads(released))
    finally:
        os._exit(status)


def _execute(argv: list[str], folders: list[str], env: dict[str, str]) -> int:
    """As a shell would, with its exit status if that fails."""
    for name, value in env.items():
        os.putenv(name, value)
    found = (path for folder in folders if os.access(path := os.path.join(folder, argv[0]), os.X_OK))
    program = next((path for path in found if not os.path.isdir(path)), argv[0] if "/" in argv[0] else "")
    try:
        os.execv(program, [argv[0] or " ", *argv[1:]])
    except OSError as error:
        if error.errno == errno.ENOEXEC:
            os.execv("/bin/sh", ["sh", program, *argv[1:]])
        hint = ". For a shell line, use: sh -c 'LINE'" if " " in argv[0] else ""
        os.write(2, f"roost: cannot run {argv[0]!r}: {error.strerror}{hint}\n".encode())
        return 127 if error.errno == errno.ENOENT else 126
