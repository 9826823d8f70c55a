"""A daemon whose wall clock a test moves."""

from probes import python

DAY = 86_400
SHIFTED_DAEMON = """
import pathlib, runpy, sys, time
offset, real = pathlib.Path(sys.argv.pop()), time.time
time.time = lambda: real() + float(offset.read_text())
runpy.run_module("roost.cli", run_name="__main__")
"""
STILL_BUT_FOR_COMMITS = """
import time
from roost.storage.database import Database
now, commit = [time.time()], Database.commit
def slow_commit(db):
    commit(db)
    now[0] += 0.001
time.time, Database.commit = lambda: now[0], slow_commit
"""


class Clock:
    """The wall clock of a daemon that this starts. If it is `still`, only commits take time, as on a slow disk."""

    def __init__(self, roost, still=False):
        self._file = roost.folder / "offset"
        self.set(0)
        self.daemon = python(roost, STILL_BUT_FOR_COMMITS * still + SHIFTED_DAEMON, "daemon", "run", self._file)
        assert b"Serving" in self.daemon.stderr.readline()

    def set(self, seconds_ahead):
        (draft := self._file.with_suffix(".new")).write_text(str(seconds_ahead))
        draft.replace(self._file)
