"""The tools of extensions. The daemon turns a call into a shell line, which then runs as any command does."""

import functools
from collections.abc import Awaitable, Callable

from ...protocol import Json
from .consent import Consent
from .results import Tool, ToolResult


async def in_force(consent: Consent, run_command: Callable[[str], Awaitable[ToolResult]]) -> list[Tool]:
    async def use(name: str, arguments: Json) -> ToolResult:
        return await run_command(await consent.call("extensions.line", name=name, arguments=arguments))

    return [Tool(each, functools.partial(use, each["name"])) for each in await consent.call("extensions.tools")]
