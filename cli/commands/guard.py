"""`roost guard`: a pre-commit check for other peers' claims."""

import os
import signal

from ...peers import git_hook, link, rpc
from ...peers.protocol import RoostError
from .. import output
from ..declare import command, group
from ..shell import Shell
from .files import describe_records

_TIMEOUT_SECONDS = 5
_PATHS_PER_CALL = 5000


@group
def guard(shell: Shell) -> None:
    """Keep commits off other peers' claims. Alone, it says whether the hook is installed."""
    _report_state(shell, git_hook.locate(shell.link.hello["path"]))


def _report_state(shell: Shell, hook: str) -> None:
    installed = git_hook.is_installed(hook)
    shell.report(
        {"installed": installed, "hook": hook}, lambda _: f"The guard is {'' if installed else 'not '}in {hook}"
    )


@command(guard)
def install(shell: Shell) -> None:
    """Add the check to this repository's pre-commit hook, keeping what is there."""
    hook = git_hook.locate(shell.link.hello["path"])
    git_hook.install(hook, shell.home)
    _report_state(shell, hook)


@command(guard)
def remove(shell: Shell) -> None:
    """Take the check out, and leave the hook as it was."""
    hook = git_hook.locate(shell.link.hello["path"])
    git_hook.remove(hook, shell.home)
    _report_state(shell, hook)


@command(guard)
def check(shell: Shell) -> int:
    """What the hook runs: exit 3 if a staged file is claimed by another peer. It never starts the daemon."""
    earlier_handler = signal.signal(signal.SIGALRM, _raise_timed_out)
    signal.alarm(_TIMEOUT_SECONDS)
    try:
        claims = _claims_on_staged(shell)
    except RoostError as error:
        output.note(f"roost: This commit was not checked. {error.message}")
        claims = []
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, earlier_handler)
    shell.report(claims, _describe_claims)
    return git_hook.BLOCKED if claims else 0


def _describe_claims(claims: list[rpc.FileRecord]) -> str:
    """The message that refuses a commit of files that other peers have claimed. Empty if there are no such files."""
    if not claims:
        return ""
    return (
        "roost: This commit has files that other peers have claimed.\n"
        f"{describe_records(claims, claims[0]['workspace'])}\n"
        "Unstage them, or ask their holder. If the claims are yours, commit with ROOST_AS set to that name."
    )


def _raise_timed_out(*_: object) -> None:
    raise RoostError("TIMED_OUT", f"The daemon did not answer within {_TIMEOUT_SECONDS}s.")


def _claims_on_staged(shell: Shell) -> list[rpc.FileRecord]:
    """Return other peers' claims on the staged files. There are none if the daemon is not running."""
    connection = link.dial(shell.home)
    if not connection:
        return []
    connection.close()
    workspace = shell.run(shell.link.connect())["workspace"]
    staged = [os.path.join(workspace, path) for path in git_hook.staged(workspace)]
    claims = []
    for start in range(0, len(staged), _PATHS_PER_CALL):
        claims += shell.call(rpc.files.guard(paths=staged[start : start + _PATHS_PER_CALL]))
    return claims
