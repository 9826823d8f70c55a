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
    """A forked child that waits on a pipe, and becomes the command when `run` writes to that pipe."""

    def __init__(self, argv: list[str], directory: str | None) -> None:
        """Fork the child. Do so before any socket or thread exists. If this process dies first, no command starts."""
        held, self._release = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            os.close(self._release)
            _wait_then_execute(held, argv, directory)
        os.close(held)

    def run(self, env: dict[str, str]) -> int:
        """Start the command with these variables added, and pass signals on to it until it ends.

        Gives its exit status, which is negative if a signal ended it.
        """
        awaited = {signal.SIGCHLD, *_PASSED_ON, *_FROM_TERMINAL}
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
        try:
            with open(self._release, "wb") as pipe:
                pipe.write(marshal.dumps(env))
        except BrokenPipeError:
            pass  # It was killed while it waited, which the next lines report.
        while True:
            ended_pid, wait_status = os.waitpid(self.pid, os.WNOHANG)
            if ended_pid:
                return os.waitstatus_to_exitcode(wait_status)
            number, is_from_terminal = _next_signal(awaited)
            if number != signal.SIGCHLD and not is_from_terminal:
                os.kill(self.pid, number)


def _next_signal(awaited: set[signal.Signals]) -> tuple[int, bool]:
    """Wait for one of these signals. Also say whether the terminal sent it, and so sent it to the command too."""
    if sys.platform == "darwin":
        number = signal.sigwait(awaited)
        return number, number in _FROM_TERMINAL
    info = signal.sigwaitinfo(awaited)
    return info.si_signo, info.si_signo in _FROM_TERMINAL and info.si_code == _SI_KERNEL


def end_by_signal(number: int) -> None:
    """End this process by the signal that ended the command, so that a shell's loop stops on Ctrl-C."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
    signal.raise_signal(number)


def _wait_then_execute(held: int, argv: list[str], directory: str | None) -> NoReturn:
    """In the child: read the variables from the pipe `held`, and become the command. Exits if the pipe is empty."""
    status = 125
    try:
        # Python changed the handling of these signals for itself, and the command must not inherit that.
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


def _find_program(name: str, folders: list[str]) -> str:
    """The path of the first executable file of this name. If there is none, a path on which `exec` will fail."""
    for folder in folders:
        path = os.path.join(folder, name)
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            return path
    return name if "/" in name else ""


def _execute(argv: list[str], folders: list[str], env: dict[str, str]) -> int:
    """Replace this process with the command, as a shell would. If that fails, give a shell's exit status."""
    for name, value in env.items():
        os.putenv(name, value)
    program = _find_program(argv[0], folders)
    try:
        # Python refuses an empty first argument before the system can say that there is no such program.
        os.execv(program, [argv[0] or " ", *argv[1:]])
    except OSError as error:
        if error.errno == errno.ENOEXEC:
            os.execv("/bin/sh", ["sh", program, *argv[1:]])
        hint = ". For a shell line, use: sh -c 'LINE'" if " " in argv[0] else ""
        os.write(2, f"roost: cannot run {argv[0]!r}: {error.strerror}{hint}\n".encode())
        return 127 if error.errno == errno.ENOENT else 126
