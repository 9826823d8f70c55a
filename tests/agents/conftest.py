"""These tests drive the real products. `make test-agents` installs them, and says where."""

import os
from pathlib import Path

import pytest

from scripted.server import Model

# Read before any test empties the environment.
PRODUCTS = os.environ.get("ROOST_TEST_AGENTS")


@pytest.fixture
def products():
    assert PRODUCTS, "run these with `make test-agents`"
    return Path(PRODUCTS)


@pytest.fixture
def model():
    with Model() as running:
        yield running
