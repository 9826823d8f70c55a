"""Finding the programs that Roost is compared with. `make bench` installs them in `.bench/`."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

from scratch import LabError, scratch_home

FOLDER = Path(__file__).resolve().parents[2] / ".bench"
_HOW_TO_GET = {
    "hcom": "`make bench` installs it.",
    "redis-server": "Put it (apt: redis-server; brew: redis) or micromamba on the PATH, then run `make bench`.",
    "flock": "Put it (apt: util-linux) or micromamba on the PATH, then run `make bench`.",
    "parallel": "Put GNU parallel (apt, brew: parallel) or micromamba on the PATH, then run `make bench`.",
}

Peers = dict[str, str]
"""The path of each program that was found, by its name."""


def _path_and(environment: str) -> str:
    return os.pathsep.join([str(FOLDER / environment / "bin"), *os.get_exec_path()])


def _is_gnu(program: str) -> bool:
    """moreutils has another program called `parallel`."""
    with scratch_home() as scratch, contextlib.suppress(LabError):
        return scratch.run(program, "--version").startswith("GNU")
    return False


def find() -> Peers:
    libraries = FOLDER / "python"
    sys.path.append(str(libraries))
    places = {"hcom": str(libraries / "bin"), "flock": _path_and("util-linux"), "parallel": _path_and("parallel")}
    if (libraries / "redis").is_dir():
        places["redis-server"] = _path_and("redis")
    found = {name: path for name, place in places.items() if (path := shutil.which(name, path=place))}
    if "parallel" in found and not _is_gnu(found["parallel"]):
        del found["parallel"]
    for name, how in _HOW_TO_GET.items():
        if name not in found:
            print(f"The rows of {name} are skipped, as it is not installed. {how}")
    return found
