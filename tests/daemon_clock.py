"""A daemon whose wall clock a test moves."""

from probes import python

DAY = 86_400
SHIFTED_DAEMON = """
import pathlib, runpy, sys, time
offset, real = pathlib.Path(sys.argv.pop()), time.time
time.time = lambda: real() + float(offset.read_text())
runpy.run_module("roost.cli", run_name="__main__")
"""


class Clock:
    """The wall clock of a daemon that this starts."""

    def __init__(self, roost):
        self._file = roost.folder / "offset"
        self.set(0)
        self.daemon = python(roost, SHIFTED_DAEMON, "daemon", "run", self._file)
        assert b"Serving" in self.daemon.stderr.readline()

    def set(self, seconds_ahead):
        (draft := self._file.with_suffix(".new")).write_text(str(seconds_ahead))
        draft.replace(self._file)
