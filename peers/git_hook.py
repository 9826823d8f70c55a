"""Roost's lines in a repository's pre-commit hook.

They go into a shell script that is there, after its first line, because hook managers rely on the script's
name and often end with `exec`. Any other hook is set aside, and called from a script of Roost's own.
"""

import functools
import os
import re
import shlex
import sys

from .git import run_git
from .protocol import RoostError
from .protocol.home import Home
from .setup import ledger
from .user_files import replace_file

BLOCKED = 3
"""Only this status stops a commit. A crash or a missing program does not."""

_BEGIN, _END = b"# roost guard: begin\n", b"# roost guard: end\n"
_BLOCK = re.compile(re.escape(_BEGIN) + b".*?" + re.escape(_END), re.DOTALL)
_SHELL_SCRIPT = re.compile(rb"#![ \t]*\S*/(env[ \t]+(-S[ \t]*)?)?(ba|da|z|k)?sh([ \t][^\r\n]*)?\n")
_KEPT = ".before-roost"
_OWN_SCRIPT = b'#!/bin/sh\nif [ -x "$0%b" ]; then exec "$0%b" "$@"; fi\n' % (_KEPT.encode(), _KEPT.encode())
# A hook's own environment names the index that is being committed, so all of it is kept.
_git = functools.partial(run_git, failure="INVALID_PARAMS")


def locate(directory: str) -> str:
    """The path of the pre-commit hook of this directory's repository. It honours `core.hooksPath`."""
    top = _git(directory, "rev-parse", "--show-toplevel").removesuffix("\n")
    folder = os.path.normpath(os.path.join(top, _git(top, "rev-parse", "--git-path", "hooks").removesuffix("\n")))
    return f"{folder}/pre-commit"


def staged(workspace: str) -> list[str]:
    """The paths that the commit being made changes, relative to the top of the workspace."""
    listing = _git(workspace, "diff", "--cached", "--name-only", "--no-renames", "-z")
    return os.fsencode(listing).decode(errors="replace").split("\0")[:-1]


def _read(hook: str) -> bytes:
    """The content of a hook. A link counts as empty, since its target is usually shared and not Roost's to edit."""
    if os.path.islink(hook) or not os.path.isfile(hook):
        return b""
    with open(hook, "rb") as file:
        return file.read()


def is_installed(hook: str) -> bool:
    return _BEGIN in _read(hook)


def install(hook: str, home: Home) -> None:
    """Put Roost's lines into a hook, and record the hook in the home so that `roost uninstall` finds it."""
    with ledger.editing(home) as installed:
        _install(hook, home.path)
        installed["guards"] = sorted({*installed["guards"], hook})


def _install(hook: str, home: str) -> None:
    """Write Roost's lines into a hook, in place of any earlier ones. A hook that is no shell script is set aside."""
    python = shlex.quote(sys.executable)
    lines = (
        f"roost_home={shlex.quote(home)}\n"
        f"if [ -x {python} ]; then\n"
        f'  ROOST_HOME="${{ROOST_HOME:-$roost_home}}" {python} -P -m roost.cli guard check </dev/null ||'
        f" [ $? -ne {BLOCKED} ] || exit 1\n"
        "fi\n"
    )
    try:
        script = _BLOCK.sub(b"", _read(hook))
        if not (_SHELL_SCRIPT.match(script) and os.access(hook, os.X_OK)):
            if os.path.lexists(hook + _KEPT) and os.path.lexists(hook):
                raise RoostError("INVALID_STATE", f"Both {hook} and {hook}{_KEPT} exist. Remove the one that is stale.")
            if os.path.lexists(hook):
                os.rename(hook, hook + _KEPT)
            script = _OWN_SCRIPT
        first, _, rest = script.partition(b"\n")
        replace_file(hook, b"".join([first, b"\n", _BEGIN, os.fsencode(lines), _END, rest]), new_mode=0o755)
    except OSError as error:
        raise RoostError("INVALID_PARAMS", f"Cannot write {hook}: {error.strerror}.") from None


def remove(hook: str, home: Home) -> None:
    """Take Roost's lines out of a hook that has them, and drop the home's record of it."""
    if is_installed(hook):
        with ledger.editing(home) as installed:
            _remove(hook)
            installed["guards"] = sorted(set(installed["guards"]) - {hook})


def _remove(hook: str) -> None:
    """Take Roost's lines out of a hook. If the whole script was Roost's, restore any hook that was set aside."""
    try:
        if (script := _BLOCK.sub(b"", _read(hook))) != _OWN_SCRIPT:
            replace_file(hook, script, new_mode=0o755)
        elif os.path.lexists(hook + _KEPT):
            os.replace(hook + _KEPT, hook)
        else:
            os.unlink(hook)
    except OSError as error:
        raise RoostError("INVALID_PARAMS", f"Cannot write {hook}: {error.strerror}.") from None
