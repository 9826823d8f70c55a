"""Bringing finished work into the checkout.

Each commit is tried, and checked, in a scratch worktree. The checkout only ever moves forward to a result that
passed, so a conflict or a failed check leaves it clean.
"""

import os
import tempfile
from collections.abc import Collection
from typing import Any

from .completion import run_check
from .flow import Flow
from .git import Git
from .link import Link
from .protocol import RoostError, in_shell
from .worktrees import concluded_start, furnish


def merge(
    link: Link, method: str, params: dict[str, Any], check: str | None, skip: Collection[str], resolved: Collection[str]
) -> Flow[dict[str, Any]]:
    """Gives what was merged, and the worktrees that are kept. What is `resolved` is taken to be in the checkout."""
    plan = yield from link.call(method, params)
    left = [work["name"] for work in plan["work"]]
    if unknown := [name for name in (*skip, *resolved) if name not in left]:
        raise RoostError("NOT_FOUND", f"{unknown[0]!r} is not left to merge. What is: {', '.join(left) or 'nothing'}.")
    checkout, merged = (yield lambda: Git(link.welcome["workspace"])), []
    line = check and (plan["checks"].get(check) or check)
    last_in = {work["path"]: work for work in plan["work"]}
    holding_skipped = {work["path"] for work in plan["work"] if work["name"] in skip}
    if resolved and (yield lambda: checkout.commit_of("CHERRY_PICK_HEAD")):
        raise RoostError(
            "INVALID_STATE", "A cherry-pick is under way here. Finish it first: git cherry-pick --continue"
        )
    with tempfile.TemporaryDirectory(prefix="roost-merge-") as folder:
        scratch = f"{folder}/checkout"
        try:
            if plan["work"]:
                yield lambda: _open_scratch(checkout, scratch, plan, sets_up=bool(line))
            for work in plan["work"]:
                if work["name"] in skip:
                    continue
                if work["name"] not in resolved:
                    yield lambda work=work: _bring_in(checkout, scratch, work, line, plan["check_seconds"])
                yield from link.call("runs.merged", {"run": work["run"]})
                merged.append(work["name"])
                if work is last_in[work["path"]] and not (work["in_use"] or work["path"] in holding_skipped):
                    yield lambda work=work: _tidy(checkout, work["path"], work["branch"], work["commit"])
        except RoostError as error:
            before = f"Merged {', '.join(merged)}, and stopped" if merged else "Nothing was merged"
            raise RoostError(error.code, f"{before}: {error.message}") from None
        finally:
            checkout.ask("worktree", "remove", "--force", scratch)
    yield lambda: _tidy_idle(checkout, {path: plan["idle"][path] for path in plan["idle"].keys() - holding_skipped})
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
    git, name = Git(scratch), work["name"]
    remedy = (
        f"\nResolve it with `git cherry-pick {work['commit'][:12]}`, commit, and merge again with --resolved {name}."
        f" Or go on without it, with --skip {name}."
    )
    # The commit alone and not its ancestors, among which are the lead's uncommitted edits.
    git.combine(f"{name}, on {work['branch']},", "cherry-pick", "--no-commit", work["commit"], remedy=remedy)
    if git("diff", "--cached", "--name-only"):
        git("commit", "--quiet", "--reuse-message", work["commit"])
        if line:
            _run(line, scratch, seconds, f"with {name}, the check")
        checkout("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", git("rev-parse", "HEAD"))
        git("reset", "--quiet", "--hard")


def _tidy_idle(checkout: Git, branches: dict[str, str]) -> None:
    for path, branch in branches.items():
        if os.path.isdir(path) and (start := concluded_start(path)):
            _tidy(checkout, path, branch, start)


def _tidy(checkout: Git, path: str, branch: str, commit: str) -> None:
    """Only if it is still at that commit. Git itself refuses to remove a worktree that is dirty."""
    is_all_merged = os.path.isdir(path) and Git(path).commit_of("HEAD") == commit
    # Git does not count untracked files if the user's settings hide them.
    remove = ("-c", "status.showUntrackedFiles=all", "worktree", "remove", path)
    if is_all_merged and checkout.ask(*remove) is not None:
        checkout.ask("update-ref", "-d", f"refs/heads/{branch}", commit)
