"""Filling a home quickly, through the protocol."""

import contextlib
import json
import socket
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

AT_ONCE = 200
"""Fewer than a connection may have unanswered."""

Pipeline = Callable[[str, list[dict[str, Any]]], list[Any]]
"""Takes a method and the parameters of each request, and gives each result."""


@contextlib.contextmanager
def pipeline(home: Path, **hello: str) -> Iterator[Pipeline]:
    """Requests go without waiting for answers, so that many share each commit."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
        connection.connect(str(home / "roost.sock"))

        def call(method: str, each: list[dict[str, Any]]) -> list[Any]:
            lines = (json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}) for params in each)
            connection.sendall("".join(f"{line}\n" for line in lines).encode())
            return [json.loads(answers.readline())["result"] for _ in each]

        call("hello", [hello])
        yield call
