import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest

from support import Roost


@pytest.fixture
def roost():
    # Not tmp_path, whose length would move the sockets out of the home.
    with tempfile.TemporaryDirectory(prefix="roost-test-", dir="/tmp") as folder:
        world = Roost(Path(folder).resolve())
        # The Python client, and what it starts, must see no more of this machine than a command does.
        with mock.patch.dict(os.environ, world.env, clear=True):
            yield world
            world.close()
