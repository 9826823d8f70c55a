"""Running a released version of Roost, taken from this repository's history, in a test's home."""

import contextlib
import subprocess

import pytest

from support import REPOSITORY, wait_until

COMMITS = {"0.2.0": "470c5ae"}


@contextlib.contextmanager
def running(roost, version):
    """Inside, `roost` commands and their daemon are that version's. The test must be marked `cold`."""
    folders = ("cli", "daemon", "migrations", "peers", "storage")
    archive = subprocess.run(
        ["git", "-c", "safe.directory=*", "-C", REPOSITORY, "archive", "--prefix=roost/", COMMITS[version], *folders],
        capture_output=True,
    )
    if archive.returncode:
        pytest.skip(f"this copy of the repository lacks the commit of {version}")
    source = roost.folder / version
    source.mkdir()
    subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    roost.env["PYTHONPATH"] = str(source)
    # A daemon that a command starts gets none of its environment, and so would be of the installed version.
    daemon = roost.spawn("daemon", "run")
    wait_until(lambda: roost.json("daemon", "status", status=None).get("version") == version, "the released daemon")
    yield
    roost.run("daemon", "stop")
    daemon.wait()
    del roost.env["PYTHONPATH"]
