"""The slash commands `/peers`, `/goals` and `/team`, in words that suit every product."""

import json
from typing import NamedTuple

from .interface import MARK


class SlashCommand(NamedTuple):
    description: str
    steps: str
    """Tells the model which tools to use for which request."""

    def prompt(self, request: str) -> str:
        """The command's prompt. `request` is the product's placeholder for what the user typed."""
        return (
            "Carry out my request with the tools of the MCP server `roost`, not the shell, and report briefly.\n"
            f"{self.steps}\n\nMy request: {request}\n"
        )

    def markdown(self, request: str, front_matter: dict[str, str | bool]) -> str:
        """The command as a Markdown file, with its description and these other fields in the front matter."""
        fields = {"description": self.description, **front_matter}
        lines = "".join(f"{name}: {json.dumps(value)}\n" for name, value in fields.items())
        return f"---\n{MARK_COMMENT}{lines}---\n{self.prompt(request)}"


MARK_COMMENT = f"# `roost setup` {MARK}\n"
SLASH_COMMANDS = {
    "peers": SlashCommand(
        "See and message the other agents and people on this machine",
        "If it is empty or `list`, show `list_peers`. `send NAME TEXT` and `reply ID TEXT` are `send_peer_message`, "
        "with my text as it is. `inbox` is `peer_messages`. `rename NAME` is `describe_self`.",
    ),
    "goals": SlashCommand(
        "See, add to or work through the project's goal queue",
        "Use the tool `goals`, whose action is the request's first word. If it is empty, show `list`. `add TEXT` only "
        "queues a goal: do not start on it. `work` is `next` with keep_working: then work on each goal that you get.",
    ),
    "team": SlashCommand(
        "Split work among a team of agents, and follow it",
        "Use the tool `team`, whose action is the request's first word: `start TEXT` (with runner and allow only if "
        "I give --runner or --allow), `run FILE`, `status` or `cancel`. If it is empty, show `list`. "
        "Only `merge NAME` is for the shell: `roost team merge NAME`.",
    ),
}
