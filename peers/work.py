"""Starting teams and goal workers, for the shell, the Python client and Roost's tools alike."""

import os
import shutil
from collections.abc import Sequence
from typing import Any

from .flow import Flow
from .host.launch import submit
from .link import Link
from .protocol import GRANTS_VARIABLE, RoostError
from .text_files import read_text


def _base(link: Link, worktrees: bool | None, method: str, prospect: dict[str, Any] | None) -> Flow[str | None]:
    """Unless the caller has chosen, `method` says whether there are worktrees, wherever there can be."""
    if not (worktrees or (worktrees is None and prospect and (yield from link.call(method, prospect)))):
        return None
    from .worktrees import lead
    from .worktrees.store import Store

    workspace = (yield from link.connect())["workspace"]
    if not (worktrees or (yield lambda: lead.is_repository(workspace))):
        return None
    return (yield lambda: lead.save(Store(link.home), workspace, link.hello["path"]))


def _submit(link: Link, method: str, params: dict[str, Any]) -> Flow[dict[str, Any]]:
    """The daemon has no PATH of the user's, so it is told which runners the host will find."""
    runners = yield from link.call("runners.list", {})
    available = [each["name"] for each in runners if shutil.which(each["command"][0], path=each["path"])]
    return (yield from submit(link, method, {**params, "available": available}))


def _submit_team(link: Link, method: str, params: dict[str, Any]) -> Flow[dict[str, Any]]:
    return (yield from _submit(link, method, {**params, "grants": os.environ.get(GRANTS_VARIABLE, "")}))


def _is_a_name(file: str) -> bool:
    """Of an extension's team. A team file has a suffix."""
    return "/" not in file and "." not in file and not os.path.isfile(file)


def run_team(link: Link, file: str | None, *, worktrees: bool | None = None, **params: Any) -> Flow[dict[str, Any]]:
    """A file is read unless its `text` is given. With no file and no `plan`, the team is open."""
    if file and not params.get("text") and _is_a_name(file):
        params |= yield from link.call("extensions.team", {"name": file})
        file = params["file"]
    if file is not None:
        params |= {"file": file, "text": params.get("text") or (yield lambda: read_text(file, link.hello["path"]))}
    prospect = {name: params[name] for name in ("file", "text", "plan", "jobs", "allow") if name in params}
    # A long file of commands alone is not parsed twice.
    may_have_agents = file is None or "prompt" in params["text"]
    base = yield from _base(link, worktrees, "teams.isolated", prospect if may_have_agents else None)
    return (yield from _submit_team(link, "teams.run", {"base": base, **params}))


def begin_plan(link: Link, request: str, **params: Any) -> Flow[dict[str, Any]]:
    terms = {name: params[name] for name in ("runner", "allow", "detached") if name in params}
    return (yield from _submit(link, "plans.start", {"request": request, **terms}))


def _await_plan(link: Link, id: str) -> Flow[dict[str, Any]]:
    """Its agent is ended if the wait is given up."""
    try:
        return (yield from link.call("plans.wait", {"id": id, "wait": None}))
    except (GeneratorExit, RoostError):
        raise
    except BaseException:
        yield from link.call("plans.cancel", {"id": id})
        raise


def start_team(link: Link, request: str, *, runner: str | None = None, **params: Any) -> Flow[dict[str, Any]]:
    """Have a runner split a request into tasks, and start them unseen. `params` are as for `run_team`."""
    plan = yield from begin_plan(link, request, runner=runner, **params)
    yield from _await_plan(link, plan["id"])
    return (yield from run_team(link, None, plan=plan["id"], runner=plan["runner"], **params))


def resume_team(link: Link, **params: Any) -> Flow[dict[str, Any]]:
    return (yield from _submit_team(link, "teams.resume", params))


def end_team(link: Link, method: str, **named: str | None) -> Flow[dict[str, Any]]:
    """The team, once its processes are gone."""
    team = yield from link.call(method, named)
    return (yield from link.call("teams.wait", {"id": team["id"], "wait": None}))


def start_workers(
    link: Link, command: Sequence[str], *, jobs: int = 1, worktrees: bool | None = None, **params: Any
) -> Flow[list[dict[str, Any]]]:
    """With no command, a runner does the work."""
    if isinstance(command, str):
        raise RoostError("INVALID_PARAMS", "Give the command as a list: the program, then its arguments.")
    # Otherwise one typing mistake would block every goal in the queue.
    program = command[0] if command else ""
    if command and not shutil.which(os.path.join(link.hello["path"], program) if "/" in program else program):
        raise RoostError(
            "INVALID_PARAMS", f"{program!r} is not a program that can be run here. For a shell line, use: sh -c 'LINE'"
        )
    prospect = {"agent": not command, "detached": params.get("detached", True), "jobs": jobs}
    params |= {"command": list(command), "base": (yield from _base(link, worktrees, "workers.isolated", prospect))}
    workers = []
    for _ in range(jobs):
        workers.append((yield from _submit(link, "workers.start", params)))
    return workers
