"""The parts that commands are declared with."""

import functools
from collections.abc import Callable
from typing import Any

import click

from ..peers.protocol.durations import parse_duration
from .shell import Shell

Handler = Callable[..., int | None]


class Duration(click.ParamType):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_duration(value)
        except ValueError as error:
            self.fail(f"{error}.", param, ctx)


class FreeText(click.Argument):
    """The words that end a command. After a slash command they are taken as typed."""


class CommandAfterDashes(click.Command):
    """What follows `--` is left in `meta["argv"]`, apart from the command's own arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["argv"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


def free_text(*, required: bool = True, **settings: Any) -> Callable[[Handler], Handler]:
    def join(ctx: click.Context, param: click.Parameter, words: tuple[str, ...]) -> str:
        return " ".join(words)

    return click.argument("text", cls=FreeText, nargs=-1, required=required, callback=join, **settings)


def _note_json(ctx: click.Context, param: click.Parameter, value: bool) -> None:
    if value and ctx.obj:
        ctx.obj.as_json = True


_json_option = click.option("--json", is_flag=True, expose_value=False, callback=_note_json, help="Print JSON.")


def command(parent: click.Group | None, name: str | None = None, **settings: Any) -> Callable[[Handler], click.Command]:
    """A command that takes `--json`. Its handler gets the Shell, and may give an exit status."""

    def declare(handler: Handler) -> click.Command:
        return _json_option((parent.command if parent else click.command)(name, **settings)(click.pass_obj(handler)))

    return declare


def group(handler: Callable[[Shell], int | None]) -> click.Group:
    """A group whose handler runs only when no subcommand is given, to show the state."""

    @functools.wraps(handler)
    @click.pass_context
    def bare(ctx: click.Context) -> int | None:
        return None if ctx.invoked_subcommand else handler(ctx.obj)

    return _json_option(click.group(invoke_without_command=True, subcommand_metavar="[COMMAND]")(bare))


def alias(parent: click.Group, name: str, original: click.Command) -> None:
    help = f"The same as `{original.name}`."
    parent.add_command(click.Command(name, callback=original.callback, params=original.params, help=help))
