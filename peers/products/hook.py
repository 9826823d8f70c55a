"""The program that a product runs for a hook: `python -IS hook.py PRODUCT [MODE]`, with the payload on stdin.

It is run by its path, without `site`, which saves a fifth of the time. It never fails, since some products take
that as a refusal. In the mode `wake` it waits, and then gives a prompt on stderr and exits 2. In the mode `fallback` it
does nothing if the conversation's hooks reach a relay.
"""

import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.abspath(f"{__file__}/../../../.."))
    import importlib

    os._exit(importlib.import_module("roost.peers.products.bridge").run_hook(*sys.argv[1:]))
