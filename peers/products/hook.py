"""The program that a product runs for a hook: `python -IS hook.py PRODUCT [MODE]`, with the payload on stdin.

Users' settings name this file by its path, so it must not move. It runs without `site`, which saves a fifth of the
time. It never fails, since some products take a failed hook as a refusal. The package's `__init__.py` lists the modes.
"""

import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.abspath(f"{__file__}/../../../.."))
    import importlib

    os._exit(importlib.import_module("roost.peers.products.bridge").run_hook(*sys.argv[1:]))
