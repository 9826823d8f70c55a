"""`roost guard`: a pre-commit check for other peers' claims."""

import os
import signal
from typing import Any

from ...peers import git_hook, link
from ...peers.protocol import RoostError
from .. import output
from ..declare import command, group
from ..shell import Shell
from .files import describe_records

_PATIENCE_SECONDS = 5
_PATHS_A_REQUEST = 5000


@group
def guard(shell: Shell) -> None:
    """Keep commits off other peers' claims. Alone, it says whether the hook is installed."""
    _report(shell, git_hook.locate(shell.link.hello["path"]))


def _report(shell: Shell, hook: str) -> None:
    installed = git_hook.is_installed(hook)
    shell.report(
        {"installed": installed, "hook": hook}, lambda _: f"The guard is {'' if installed else 'not '}in {hook}"
    )


@command(guard)
def install(shell: Shell) -> None:
    """Add the check to this repository's pre-commit hook, keeping what is there."""
    hook = git_hook.locate(shell.link.hello["path"])
    git_hook.install(hook, shell.home)
    _report(shell, hook)


@command(guard)
def remove(shell: Shell) -> None:
    """Take the check out, and leave the hook as it was."""
    hook = git_hook.locate(shell.link.hello["path"])
    git_hook.remove(hook, shell.home)
    _report(shell, hook)


@command(guard)
def check(shell: Shell) -> int:
    """What the hook runs: exit 3 if a staged file is claimed by another peer. It never starts the daemon."""
    before = signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_PATIENCE_SECONDS)
    try:
        claims = _claims_on_staged(shell)
    except RoostError as error:
        output.note(f"roost: This commit was not checked. {error.message}")
        claims = []
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)
    shell.report(
        claims,
        lambda _: (
            "roost: This commit has files that other peers have claimed.\n"
            f"{describe_records(claims, claims[0]['workspace'])}\n"
            "Unstage them, or ask their holder. If the claims are yours, commit with ROOST_AS set to that name."
            if claims
            else ""
        ),
    )
    return git_hook.BLOCKED if claims else 0


def _give_up(*_: object) -> None:
    raise RoostError("TIMED_OUT", f"The daemon did not answer within {_PATIENCE_SECONDS}s.")


def _claims_on_staged(shell: Shell) -> list[dict[str, Any]]:
    if not (connection := link.dial(shell.home)):
        return []
    connection.close()
    top = shell.run(shell.link.connect())["workspace"]
    staged = [os.path.join(top, path) for path in git_hook.staged(top)]
    pages = (staged[start : start + _PATHS_A_REQUEST] for start in range(0, len(staged), _PATHS_A_REQUEST))
    return [claim for page in pages for claim in shell.call("files.guard", paths=page)]
