"""A product without its interface."""

import subprocess

from support import PATIENCE_SECONDS


def run(world, command, env, input=None):
    """Run it to its end in the project, with these variables added. pytest shows its output after a failure."""
    given = {"input": input.encode()} if input else {"stdin": subprocess.DEVNULL}
    options = {"cwd": world.project, "env": world.env | env, "timeout": 4 * PATIENCE_SECONDS}
    print(subprocess.run(command, capture_output=True, **given, **options))
