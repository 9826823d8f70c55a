"""What a script sees and answers, whatever the wire format."""

import json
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
    headers: dict = field(default_factory=dict)
    """By their names in lower case."""
    port: int = 0
    """The client's, which tells its connections apart."""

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
class Think:
    """Reasoning, which the server signs or encrypts as its provider does, and checks when it comes back."""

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
    arguments: dict | str = field(default_factory=dict)
    """A string is streamed as it is, so it need not be JSON."""


@dataclass
class Answer:
    """Steps, and how they are streamed in any format but Gemini's."""

    steps: list
    split: int | None = None
    """Characters of text or arguments in an event, and bytes in an HTTP chunk. Chat's parallel calls interleave."""
    fault: str | None = None
    """Before the stop reason, `cut` drops the connection, `end` ends the body, `stall` sends only pings from then on,
    `error` sends an error event, and `garbage` an event that is not JSON."""
    usage: dict | bool = True
    """False for none, or the provider's own fields."""
    stop: str | None = None
    """The provider's own word."""
    events: list | None = None
    """The whole stream as JSON objects, instead of the steps."""


@dataclass
class Fail(Exception):
    """A script returns one. A format's `check` raises one for a request that the real provider would refuse."""

    status: int
    message: str | dict | list
    """The error's message, or its whole body."""
    headers: dict = field(default_factory=dict)


def own(step):
    """The step as a call to a tool of Roost's own agent."""
    match step:
        case Shell(command, options):
            return Call("run_command", {"command": command, **options})
        case Write(path, content):
            return Call("write_file", {"path": str(path), "content": content})
        case Use(tool, arguments):
            return Call(tool, arguments)
    return step


def pieces(value, size):
    text = value if isinstance(value, str) else json.dumps(value)
    return [text[start : start + size] for start in range(0, len(text), size)] if size and text else [text]


INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
"""What each answer reports."""
