import contextlib
import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest

import forks
from support import Roost


def pytest_configure(config):
    config.addinivalue_line("markers", "cold: nothing is forked, and no daemon is started ahead of need")


@pytest.fixture(scope="session")
def fork_servers():
    with forks.serving() as servers:
        yield servers


@pytest.fixture
def roost(request):
    """Mark a test `cold` if it is about how the daemon starts, or about who starts it."""
    is_cold = request.node.get_closest_marker("cold") or not forks.AVAILABLE
    servers = None if is_cold else request.getfixturevalue("fork_servers")
    # Not tmp_path, whose length would move the sockets out of the home.
    with tempfile.TemporaryDirectory(prefix="roost-test-", dir="/tmp") as folder:
        world = Roost(Path(folder).resolve(), forks=servers)
        # The Python client, and what it starts, must see no more of this machine than a command does.
        with (
            mock.patch.dict(os.environ, world.env, clear=True),
            servers.start_daemons() if servers else contextlib.nullcontext(),
        ):
            yield world
            world.close()
