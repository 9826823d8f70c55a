import re
import resource
import sys

import pytest
from hypothesis import settings

settings.register_profile("soak")
MEMORY_BYTES = 1 << 30
CPU_SECONDS = 20


@pytest.fixture
def served(roost):
    """A daemon under a cap on its memory. It must outlive the test, and log no fault."""
    pid = roost.json("daemon", "start")["pid"]
    if sys.platform == "linux":
        resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    yield roost
    faults = re.findall(r"ERROR .*\n(?: .*\n)*", (roost.home / "daemon.log").read_text())
    if faults:
        pytest.fail("".join(sorted(set(faults))), pytrace=False)
    assert roost.daemon_pid() == pid


@pytest.fixture
def capped(served):
    """The same, with a cap on its processor time too."""
    if sys.platform == "linux":
        resource.prlimit(served.daemon_pid(), resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    return served
