"""The agents that can do work: Roost's own, the agent products, and any other ACP agent in the settings."""

from typing import NamedTuple

from ...peers.protocol import RoostError
from ...peers.protocol.products import PRODUCTS
from ...storage.database import Row
from ...storage.runs import OWN_RUNNER
from ..config import providers
from ..config.resolver import kept_settings
from ..config.schema import Settings
from ..core.transaction import Transaction
from ..text.explain import quoted, suggestion
from .models import AgentTerms, Command


class Runner(NamedTuple):
    command: list[str]
    mode: str | None = None
    """The ACP mode in which it asks before it acts."""
    env: dict[str, str] = {}
    package: str | None = None
    sign_in: str = "sign in to it"


BUILT_IN = {
    name: Runner(
        command=product.runner.command,
        mode=product.runner.asking_mode,
        env=product.runner.env,
        package=product.runner.package,
        sign_in=product.runner.sign_in,
    )
    for name, product in PRODUCTS.items()
}


def known(settings: Settings) -> dict[str, Runner]:
    found = dict(BUILT_IN)
    for name, given in settings.runners.items():
        base = found.get(name, Runner([]))
        found[name] = base._replace(
            command=given.command or base.command, mode=given.mode or base.mode, env=base.env | given.env
        )
    return {name: runner for name, runner in found.items() if runner.command}


def choose(settings: Settings, name: str | None, available: list[str]) -> str:
    """The runner that is meant, which must be among those that the submitter's PATH has."""
    runners = known(settings)
    if not (name := name or settings.default_runner):
        available = list(dict.fromkeys([*available, *([OWN_RUNNER] if providers.is_configured(settings) else [])]))
        if len(available) == 1:
            return choose(settings, available[0], available)
        if available:
            raise RoostError(
                "INVALID_PARAMS",
                f"Several runners are available: {', '.join(available)}. "
                "Choose one with --runner, or `roost config set default_runner NAME`.",
            )
        packages = ", ".join(f"{runner.package}" for runner in BUILT_IN.values())
        raise RoostError(
            "RUNNER_UNAVAILABLE",
            f"No runner is on PATH. Install one with `npm install -g`: {packages}. Or set `provider` for Roost's own.",
        )
    if name == OWN_RUNNER:
        providers.endpoints(settings, None)
        return name
    if name not in runners:
        names = [*runners, OWN_RUNNER]
        hint = suggestion(name, names) or f" There are {', '.join(names)}; `runners.NAME.command` adds another."
        raise RoostError("INVALID_PARAMS", f"There is no runner {quoted(name)}.{hint}")
    if name not in available:
        program, package = runners[name].command[0], runners[name].package
        how = f"Install it with `npm install -g {package}`" if package else f"Check `runners.{name}.command`"
        raise RoostError("RUNNER_UNAVAILABLE", f"The runner {name} needs {program}, which is not on PATH. {how}.")
    return name


def of_run(tx: Transaction, host: Row, run: Row) -> Runner:
    """One that has left the settings since is tried by its name, and so is reported as unavailable."""
    return known(kept_settings(tx, host)).get(run.runner, Runner([run.runner]))


def command(tx: Transaction, host: Row, run: Row, prompt: str, env: dict[str, str]) -> Command:
    runner = Runner([]) if run.runner == OWN_RUNNER else of_run(tx, host, run)
    agent = AgentTerms(prompt=prompt, mode=runner.mode, tools=host.kind != "plan")
    return Command(argv=runner.command, env=runner.env | env, agent=agent)
