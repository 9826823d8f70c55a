"""The root command, and how every failure becomes a sentence and an exit status."""

import importlib
import sys

import click

from ..peers.protocol import VERSION, RoostError
from . import examples, output, suggest
from .declare import FreeText
from .shell import INTERRUPTED, TIMED_OUT, Shell

_MODULES = {
    "status": "status",
    "top": "top",
    "ask": "ask",
    "conversations": "conversations",
    "peers": "peers",
    "goals": "goals",
    "team": "team",
    "tasks": "tasks",
    "agents": "agents",
    "files": "files",
    "guard": "guard",
    "run": "run",
    "resources": "resources",
    "notices": "notices",
    "permissions": "permissions",
    "events": "events",
    "hooks": "hooks",
    "extensions": "extensions",
    "usage": "usage",
    "limits": "limits",
    "settings": "settings",
    "config": "config",
    "trust": "config",
    "daemon": "daemon",
    "setup": "setup",
    "completion": "completion",
    "doctor": "doctor",
    "repair": "safekeeping",
    "export": "safekeeping",
    "uninstall": "uninstall",
    "mcp": "mcp",
}
SHELL_ONLY = ("top", "setup", "completion", "repair", "export", "uninstall", "mcp")
"""A session does not offer these, which act on the whole machine or take over its input."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _MODULES:
            module = importlib.import_module(f".commands.{_MODULES[cmd_name]}", __package__)
            return examples.attach(cmd_name, getattr(module, cmd_name))
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        raise click.UsageError(f"There is no command {cmd_name!r}.{did_you_mean(ctx, cmd_name)}", ctx)


def did_you_mean(context: click.Context, word: str, prefix: str = "") -> str:
    """The command that is nearest to a word, which may be a subcommand without its group."""
    import difflib

    known = {name: name for name in _MODULES if not (prefix and name in SHELL_ONLY)}
    for name in _MODULES:
        for inner in getattr(roost.get_command(context, name), "commands", ()):
            known.setdefault(inner, f"{name} {inner}")
    near = difflib.get_close_matches(word, known, 1)
    return f" Did you mean {prefix}{known[near[0]]}?" if near else ""


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=examples.epilog(""),
)
@click.option(
    "--as",
    "name",
    metavar="NAME",
    shell_complete=suggest.peers,
    help="The peer to act for, made if new. Also ROOST_AS.",
)
@click.option("--path", metavar="DIR", shell_complete=suggest.folders, help="Act as if started in DIR.")
@click.option("--profile", metavar="P", help="Apply profiles.P of the configuration. Also ROOST_PROFILE.")
@click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, help="Override a setting.")
@click.version_option(VERSION, message="roost %(version)s")
@click.pass_context
def roost(ctx: click.Context, name: str | None, path: str | None, profile: str | None, settings: tuple[str]) -> int:
    """Messages, goal queues and teams for sessions that share a machine.

    With no command it opens the interactive session, where `/peers send builder hi` is
    `roost peers send builder hi`.
    """
    shell: Shell = ctx.obj
    shell.name, shell.path, shell.profile, shell.settings = name, path, profile, list(settings)
    if ctx.invoked_subcommand:
        return 0
    from .session.loop import run

    return run(shell)


def execute(arguments: list[str], shell: Shell | None = None) -> int:
    """Run one command line, and give its exit status."""
    shell = shell or Shell()
    try:
        return roost.main(arguments, "roost", standalone_mode=False, obj=shell) or 0
    except RoostError as error:
        _report(shell.as_json, error.code, error.message)
        return TIMED_OUT if error.code == "TIMED_OUT" else shell.failure_status
    except click.UsageError as error:
        options = arguments[: arguments.index("--")] if "--" in arguments else arguments
        command = error.ctx.command_path if error.ctx else "roost"
        _report("--json" in options, "INVALID_PARAMS", f"{_usage_cause(error)} See `{command} --help`.")
        return 2
    except click.FileError as error:
        _report(shell.as_json, "INVALID_PARAMS", f"{error.format_message()}.")
        return shell.failure_status
    except click.Abort:
        return INTERRUPTED
    finally:
        shell.close()


def _usage_cause(error: click.UsageError) -> str:
    if isinstance(error, click.NoSuchOption) and error.ctx:
        name = error.option_name
        if any(name in option.opts for option in roost.params):
            return f"{name} goes before the command: roost {name} VALUE COMMAND."
        if name == "--json":
            return "--json goes after the command."
        if any(isinstance(param, FreeText) for param in error.ctx.command.params):
            return f"{error.format_message()} If it is part of the text, put -- before the text."
    cause = error.format_message().replace("\n\t", " ")
    return cause if cause.endswith((".", "?")) else f"{cause}."


def _report(as_json: bool, code: str, message: str) -> None:
    if as_json:
        output.document({"error": {"code": code, "message": message}})
    else:
        output.say(f"roost: {message}", file=sys.stderr)
