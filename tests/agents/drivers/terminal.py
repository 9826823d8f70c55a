"""A program's terminal interface, in a tmux server of its own."""

import subprocess
import tempfile
from pathlib import Path

from support import wait_until


class Terminal:
    """`folder` is the test's scratch folder, where the server's socket goes."""

    def __init__(self, folder):
        self._folder = Path(tempfile.mkdtemp(prefix="tmux", dir=folder))
        self._env = {}

    def _tmux(self, *args, check=True):
        # A relative path, because the path of a socket may be only about 100 bytes long.
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "socket", *map(str, args)]
        options = {"cwd": self._folder, "env": self._env, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, check=check, capture_output=True, text=True, **options).stdout

    def start(self, argv, env, cwd):
        """The last screen stays readable after the program ends."""
        self._env = env
        keep = ["set-option", "-g", "remain-on-exit", "on", ";"]
        self._tmux(*keep, "new-session", "-d", "-x", 200, "-y", 50, "-c", cwd, "env", *argv)
        self.pid = int(self._tmux("display-message", "-p", "#{pane_pid}"))
        return self

    def type(self, text):
        self._tmux("send-keys", "-l", "--", text)

    def press(self, key):
        """A key by its name in tmux: `Enter`, `Escape`, `C-c`."""
        self._tmux("send-keys", key)

    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def wait_for(self, words):
        try:
            wait_until(lambda: words in self.screen(), repr(words))
        except AssertionError as error:
            error.add_note(self.screen())
            raise

    def submit(self, line):
        """Type a line, and press Enter once its end shows."""
        before = self.screen().count(line[-20:])
        self.type(line)
        wait_until(lambda: self.screen().count(line[-20:]) > before, f"{line!r} to show")
        self.press("Enter")

    def close(self):
        self._tmux("kill-server", check=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
