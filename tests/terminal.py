"""A real pseudo-terminal, read through a terminal emulator."""

import contextlib
import re

import pexpect
import pyte

from support import BIN, wait_until


class Terminal:
    def __init__(self, roost, *args, columns=160, rows=60):
        self.screen = pyte.Screen(columns, rows)
        self.raw, self._text = b"", ""
        self._stream = pyte.ByteStream(self.screen)
        env = roost.env | {"TERM": "xterm"}
        roost.expect_a_client()
        self.process = pexpect.spawn(
            str(BIN / "roost"), list(args), cwd=roost.project, env=env, dimensions=(rows, columns)
        )
        self.process.delaybeforesend = None
        # prompt_toolkit asks where the cursor is.
        self.screen.write_process_input = self.process.send

    @property
    def lines(self):
        with contextlib.suppress(pexpect.TIMEOUT, pexpect.EOF):
            while True:
                data = self.process.read_nonblocking(65536, timeout=0)
                self.raw += data
                self._stream.feed(data)
        # Drawing the whole screen takes longer than the pause between two looks.
        if self.screen.dirty:
            self.screen.dirty.clear()
            self._text = "\n".join(line.rstrip() for line in self.screen.display).rstrip()
        return self._text.split("\n")

    def expect(self, pattern):
        """Wait for a line that matches as a whole."""
        try:
            wait_until(lambda: any(re.fullmatch(pattern, line) for line in self.lines), pattern)
        except AssertionError as error:
            raise AssertionError("\n".join([str(error), *self.lines])) from None

    def expect_prompt(self, text):
        wait_until(lambda: self._above_status().endswith(f"\n{text}"), f"the prompt {text!r}")

    def _above_status(self):
        lines = self.lines
        has_status = self.screen.buffer[len(lines) - 1][0].reverse
        return "\n".join(["", *lines[: -1 if has_status else None]]).rstrip()

    def type(self, text):
        self.process.send(text)

    def exit_status(self):
        wait_until(lambda: self.lines and not self.process.isalive(), "the exit")
        return self.process.exitstatus
