"""Finding the programs that Roost is compared with. `make bench` installs them in `.bench/`."""

import os
import shutil
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / ".bench"
_HOW_TO_GET = {
    "hcom": "`make bench` installs it.",
    "redis-server": "Put it (apt: redis-server; brew: redis) or micromamba on the PATH, then run `make bench`.",
}

Peers = dict[str, str]
"""The path of each program that was found, by its name."""


def find() -> Peers:
    libraries = FOLDER / "python"
    sys.path.append(str(libraries))
    places = {"hcom": str(libraries / "bin")}
    if (libraries / "redis").is_dir():
        places["redis-server"] = os.pathsep.join([*os.get_exec_path(), str(FOLDER / "redis/bin")])
    found = {name: path for name, place in places.items() if (path := shutil.which(name, path=place))}
    for name, how in _HOW_TO_GET.items():
        if name not in found:
            print(f"The rows of {name} are skipped, as it is not installed. {how}")
    return found
