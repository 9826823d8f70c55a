"""Bringing finished work into the checkout.

Each commit is tried, and checked, in a scratch worktree. The checkout only ever moves forward to a result that
passed, so a conflict or a failed check leaves it clean.
"""

import os
import tempfile
from typing import Any

from .completion import run_check
from .flow import Flow
from .link import Link
from .protocol import RoostError, in_shell
from .worktrees import Git, furnish


def merge(link: Link, method: str, params: dict[str, Any], check: str | None) -> Flow[dict[str, Any]]:
    """Gives what was merged, and the worktrees that are kept."""
    plan = yield from link.call(method, params)
    checkout, merged = (yield lambda: Git(link.welcome["workspace"])), []
    line = check and (plan["checks"].get(check) or check)
    last_in = {work["path"]: work for work in plan["work"]}
    with tempfile.TemporaryDirectory(prefix="roost-merge-") as folder:
        scratch = f"{folder}/checkout"
        try:
            if plan["work"]:
                yield lambda: _open_scratch(checkout, scratch, plan, sets_up=bool(line))
            for work in plan["work"]:
                yield lambda work=work: _bring_in(checkout, scratch, work, line, plan["check_seconds"])
                yield from link.call("runs.merged", {"run": work["run"]})
                merged.append(work["name"])
                if work is last_in[work["path"]]:
                    yield lambda work=work: _tidy(checkout, work)
        except RoostError as error:
            before = f"Merged {', '.join(merged)}, and stopped" if merged else "Nothing was merged"
            raise RoostError(error.code, f"{before}: {error.message}") from None
        finally:
            checkout.ask("worktree", "remove", "--force", scratch)
    return {"merged": merged, "kept": [path for path in (*last_in, *plan["kept"]) if os.path.exists(path)]}


def _run(line: str, directory: str, seconds: float, what: str) -> None:
    done = run_check({"argv": in_shell(line), "directory": directory, "env": {}, "timeout": seconds})
    if done["exit_code"] != 0:
        raise RoostError("VERIFY_FAILED", f"{what} failed: {line}\n{done['output']}".rstrip())


def _open_scratch(checkout: Git, scratch: str, plan: dict[str, Any], *, sets_up: bool) -> None:
    checkout("worktree", "add", "--quiet", "--detach", scratch, "HEAD")
    if sets_up:
        furnish(checkout.directory, scratch, plan["copy_files"])
        if plan["setup"]:
            _run(plan["setup"], scratch, plan["check_seconds"], "the set-up")


def _bring_in(checkout: Git, scratch: str, work: dict[str, Any], line: str | None, seconds: float) -> None:
    git = Git(scratch)
    # The commit alone and not its ancestors, among which are the lead's uncommitted edits.
    git.combine(f"{work['name']}, on {work['branch']},", "cherry-pick", "--no-commit", work["commit"])
    if git("diff", "--cached", "--name-only"):
        git("commit", "--quiet", "--reuse-message", work["commit"])
        if line:
            _run(line, scratch, seconds, f"with {work['name']}, the check")
        checkout("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", git("rev-parse", "HEAD"))
        git("reset", "--quiet", "--hard")


def _tidy(checkout: Git, work: dict[str, Any]) -> None:
    """Git itself refuses to remove a worktree that is dirty."""
    is_all_merged = (
        not work["in_use"] and os.path.isdir(work["path"]) and Git(work["path"]).commit_of("HEAD") == work["commit"]
    )
    # Git does not count untracked files if the user's settings hide them.
    remove = ("-c", "status.showUntrackedFiles=all", "worktree", "remove", work["path"])
    if is_all_merged and checkout.ask(*remove) is not None:
        checkout.ask("update-ref", "-d", f"refs/heads/{work['branch']}", work["commit"])
