"""`roost uninstall`: undoing all that Roost has put outside its home."""

import contextlib
import glob
import os
from dataclasses import dataclass, field

from ...peers import git_hook, lifecycle, rpc
from ...peers.protocol import RoostError
from ...peers.protocol.products import PRODUCTS
from ...peers.setup import ledger, service
from ...peers.setup.installation import everywhere
from ..declare import command
from ..shell import Shell
from .setup import SetupResult, apply_setup, describe_setup


@dataclass
class _Outcome:
    """What an uninstall has done, and what it has left."""

    products: list[SetupResult] = field(default_factory=list)
    guards: list[str] = field(default_factory=list)
    """The pre-commit hooks that the guard was taken out of."""
    service: str | None = None
    daemon_stopped: bool = False
    running: list[rpc.LiveHost] = field(default_factory=list)
    kept_data: str | None = None
    kept_worktrees: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, object]:
        return {
            "products": self.products,
            "guards": self.guards,
            "service": self.service,
            "daemon_stopped": self.daemon_stopped,
            "running": self.running,
            "kept": {"data": self.kept_data, "worktrees": self.kept_worktrees},
            "problems": self.problems,
        }


@command(None)
def uninstall(shell: Shell) -> int:
    """Undo every set-up, commit guard and service, and stop the daemon. Data and worktrees are kept."""
    # A step that fails only adds a problem, so that the later steps still run.
    home, outcome = shell.home, _Outcome()
    removals = [apply_setup(each, remove=True) for name in PRODUCTS for each in everywhere(name, home)]
    outcome.products = [removal for removal in removals if removal["changed"] or removal["error"]]
    for hook in _hooks_with_guard(shell):
        try:
            git_hook.remove(hook, home)
            outcome.guards.append(hook)
        except RoostError as error:
            outcome.problems.append(error.message)
    _stop_daemon(shell, outcome)
    try:
        outcome.service, warning = service.remove(home)
        if warning:
            shell.warn([warning])
    except RoostError as error:
        outcome.problems.append(error.message)
    # Each worktree that Roost made is two folders below worktrees/, and has a `.git` file.
    git_links = glob.glob(f"{glob.escape(home.path)}/worktrees/*/*/.git")
    outcome.kept_worktrees = sorted(os.path.dirname(link) for link in git_links)
    outcome.kept_data = home.path if os.path.isdir(home.path) else None
    shell.report(outcome.as_json(), _describe(outcome))
    return 1 if outcome.problems or any(removal["error"] for removal in removals) else 0


def _stop_daemon(shell: Shell, outcome: _Outcome) -> None:
    """Note in `outcome` which work is still running, and then stop the daemon."""
    was_running = False
    try:
        was_running = lifecycle.status(shell.home)["running"]
        # Work outlives the daemon, so a stopped daemon is started in order to ask it.
        if os.path.exists(shell.home.database):
            outcome.running = shell.call(rpc.hosts.list())
    except RoostError as error:
        outcome.problems.append(f"Cannot tell whether work is running. {error.message}")
    try:
        lifecycle.stop(shell.home)
        outcome.daemon_stopped = was_running
    except RoostError as error:
        outcome.problems.append(error.message)


def _hooks_with_guard(shell: Shell) -> list[str]:
    """Return the pre-commit hooks that still have the guard, among those recorded and this repository's."""
    hooks = set(ledger.read(shell.home)["guards"])
    with contextlib.suppress(RoostError):  # A repository that has moved is no longer at its recorded path.
        hooks.add(git_hook.locate(shell.link.hello["path"]))
    return sorted(filter(git_hook.is_installed, hooks))


def _describe(outcome: _Outcome) -> str:
    lines = [describe_setup(removal) for removal in outcome.products] or ["No product was set up."]
    lines += [f"Took the guard out of {hook}" for hook in outcome.guards]
    if outcome.service:
        lines.append(f"Removed the service {outcome.service}")
    lines += outcome.problems
    if outcome.daemon_stopped:
        lines.append("Stopped the daemon. An agent that is still open may start it again, so close those.")
    for host in outcome.running:
        lines.append(f"Still running: {host['peer']}'s {host['kind']}, in {host['directory']} (pid {host['pid']}).")
    if outcome.running:
        lines.append("It starts nothing new. End it there with `roost team cancel` or `roost goals stop`.")
    if outcome.kept_data:
        lines.append(f"Kept {outcome.kept_data}, with your messages, goals, logs and configuration.")
    lines += [f"Kept the worktree {path}" for path in outcome.kept_worktrees]
    lines.append("The program is still installed. Remove it with the tool that installed it.")
    return "\n".join(lines)
