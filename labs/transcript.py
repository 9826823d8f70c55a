"""Running commands in front of a reader: each is printed with its real output, which must be as the lab says."""

import json
import re
import select
import shlex
import subprocess
import textwrap
from typing import Any

from scratch import PATIENCE_SECONDS, Scratch, require


def heading(title: str) -> None:
    print(f"\n{title}\n{'=' * len(title)}", flush=True)


def say(remark: str) -> None:
    print(f"\n# {remark}", flush=True)


def _show(output: str) -> None:
    print(textwrap.indent(output, "  "), end="", flush=True)


class Terminal:
    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch

    def run(self, line: str, expect: str = "") -> str:
        """Run a command that must succeed, and whose output must match the pattern `expect`."""
        print(f"$ {line}", flush=True)
        output = self.scratch.run(*shlex.split(line), stderr=subprocess.STDOUT)
        _show(output)
        require(re.search(expect, output), f"`{line}` prints {expect!r}")
        return output

    def ask(self, line: str) -> Any:
        """A command's JSON result, for a check that the reader need not see."""
        return json.loads(self.scratch.run(*shlex.split(line), "--json"))

    def write(self, name: str, text: str) -> None:
        (self.scratch.project / name).write_text(text, encoding="utf-8")
        self.run(f"cat {name}")


class Session:
    """An interactive `roost` in a process of its own, typed at through a pipe."""

    def __init__(self, terminal: Terminal, name: str, expect: str) -> None:
        print(f"$ roost --as {name}", flush=True)
        self._name = name
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self._process = terminal.scratch.start("roost", "--as", name, bufsize=0, **pipes)
        self._read_until(expect)

    def type(self, line: str, expect: str) -> re.Match[str]:
        """Enter a line, and show the output as far as the line that matches `expect`."""
        print(f"{self._name}> {line}", flush=True)
        self._process.stdin.write(f"{line}\n".encode())
        return self._read_until(expect)

    def quit(self) -> None:
        print(f"{self._name}> /quit", flush=True)
        _show(self._process.communicate(b"/quit\n", PATIENCE_SECONDS)[0].decode())
        require(self._process.returncode == 0, f"every line of {self._name} succeeded")

    def _read_until(self, expect: str) -> re.Match[str]:
        output = self._process.stdout
        while True:
            line = output.readline().decode() if select.select([output], [], [], PATIENCE_SECONDS)[0] else ""
            require(line, f"{self._name} prints {expect!r}")
            _show(line)
            if found := re.search(expect, line):
                return found
