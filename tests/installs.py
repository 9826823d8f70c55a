"""A second install of Roost, for upgrades."""

import importlib.util
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

from roost.peers.protocol import VERSION

NEWER = "999.0.0"


def install_a_newer_roost(roost):
    """The Python of an environment with a copy of Roost under another version, and this one's dependencies."""
    root = roost.folder / "newer"
    venv.create(root, symlinks=True)
    (site,) = root.glob("lib/python*/site-packages")
    for name in ("cli", "daemon", "migrations", "peers", "storage"):
        shutil.copytree(Path(importlib.util.find_spec(f"roost.{name}").origin).parent, site / "roost" / name)
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    protocol = site / "roost/peers/protocol/__init__.py"
    protocol.write_text(protocol.read_text().replace(f'"{VERSION}"', f'"{NEWER}"'))
    return root / "bin" / Path(sys.executable).name
