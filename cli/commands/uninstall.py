"""`roost uninstall`."""

import contextlib
import glob
import os

from ...peers import git_hook, lifecycle
from ...peers.protocol import Json, RoostError
from ...peers.protocol.products import PRODUCTS
from ...peers.setup import ledger, service
from ...peers.setup.installation import everywhere
from ..declare import command
from ..shell import Shell
from .setup import carry_out, describe


@command(None)
def uninstall(shell: Shell) -> int:
    """Undo every set-up, commit guard and service, and stop the daemon. Data and worktrees are kept."""
    home, problems = shell.home, []
    results = [carry_out(each, remove=True) for name in PRODUCTS for each in everywhere(name, home)]
    guards, running, was_running = [], [], False
    for hook in _guards(shell):
        try:
            git_hook.remove(hook, home)
            guards.append(hook)
        except RoostError as error:
            problems.append(error.message)
    try:
        was_running = lifecycle.status(home)["running"]
        # Work outlives the daemon, so one that is stopped is asked too.
        running = shell.call(rpc.hosts.list()) if os.path.exists(home.database) else []
    except RoostError as error:
        problems.append(f"Cannot tell whether work is running. {error.message}")
    try:
        lifecycle.stop(home)
    except RoostError as error:
        was_running = False
        problems.append(error.message)
    unit = None
    try:
        unit, objection = service.remove(home)
        shell.warn([objection] if objection else [])
    except RoostError as error:
        problems.append(error.message)
    worktrees = [os.path.dirname(link) for link in glob.glob(f"{glob.escape(home.path)}/worktrees/*/*/.git")]
    result = {
        "products": [each for each in results if each["changed"] or each["error"]],
        "guards": guards,
        "service": unit,
        "daemon_stopped": was_running,
        "running": running,
        "kept": {"data": home.path if os.path.isdir(home.path) else None, "worktrees": sorted(worktrees)},
        "problems": problems,
    }
    shell.report(result, _describe)
    return int(bool(problems) or any(each["error"] for each in results))


def _guards(shell: Shell) -> list[str]:
    hooks = set(ledger.read(shell.home)["guards"])
    with contextlib.suppress(RoostError):  # A repository that has moved is found only from inside.
        hooks.add(git_hook.locate(shell.link.hello["path"]))
    return sorted(filter(git_hook.is_installed, hooks))


def _describe(result: Json) -> str:
    lines = [describe(each) for each in result["products"]] or ["No product was set up."]
    lines += [f"Took the guard out of {hook}" for hook in result["guards"]]
    lines += [f"Removed the service {result['service']}"] if result["service"] else []
    lines += result["problems"]
    if result["daemon_stopped"]:
        lines.append("Stopped the daemon. An agent that is still open may start it again, so close those.")
    for work in result["running"]:
        lines.append(f"Still running: {work['peer']}'s {work['kind']}, in {work['directory']} (pid {work['pid']}).")
    if result["running"]:
        lines.append("It starts nothing new. End it there with `roost team cancel` or `roost goals stop`.")
    if data := result["kept"]["data"]:
        lines.append(f"Kept {data}, with your messages, goals, logs and configuration.")
    lines += [f"Kept the worktree {path}" for path in result["kept"]["worktrees"]]
    lines.append("The program is still installed. Remove it with the tool that installed it.")
    return "\n".join(lines)
