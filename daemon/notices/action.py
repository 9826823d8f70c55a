"""What an agent asks to do. `permissions` judges it, and a notice shows it to the person."""

from typing import Annotated, Literal

from pydantic import Field

from ..core.table import Params

Path = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Action(Params):
    kind: Literal["read", "edit", "command", "fetch", "tool"]
    subject: Annotated[str, Field(description="The shell line, the address, or the tool's name.")] = ""
    paths: Annotated[list[Path], Field(description="What it reads or edits.")] = []
    server: Annotated[str | None, Field(description="The MCP server that a tool belongs to.")] = None
    directory: Annotated[Path, Field(description="Where it happens.")]

    @property
    def name(self) -> str:
        """The subject, with its server in front if it is an MCP tool."""
        return f"{self.server}/{self.subject}" if self.server else self.subject
