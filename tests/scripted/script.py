"""What a script sees and answers, whatever the wire format."""

from dataclasses import dataclass, field


@dataclass
class Item:
    role: str
    """`system` (developer messages too), `user`, `assistant`, `call` (the tool's name and arguments) or `result`."""
    text: str


@dataclass
class Request:
    wire: str
    items: list[Item]
    tools: list[str]
    body: dict

    def text(self, *roles):
        return "\n".join(item.text for item in self.items if not roles or item.role in roles)

    def since(self, words):
        """The items after the last user's message that has these words, or None if none has."""
        found = [n for n, item in enumerate(self.items) if item.role == "user" and words in item.text]
        return self.items[found[-1] + 1 :] if found else None


@dataclass
class Say:
    text: str


@dataclass
class Shell:
    """The product's own shell tool. `options` are further arguments, by the product's names."""

    command: str
    options: dict = field(default_factory=dict)


@dataclass
class Write:
    """The product's own tool for writing a file."""

    path: str
    content: str


@dataclass
class Use:
    """A tool of the MCP server `roost`."""

    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Call:
    """Any tool, by the name that the product gives it."""

    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Fail:
    status: int
    message: str
    headers: dict = field(default_factory=dict)


INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
"""What each answer reports."""
