"""Write the files that are derived from the code. With --check, only say which are out of date."""

import subprocess
import sys
from pathlib import Path

import client
import references
import stub

ROOT = Path(__file__).resolve().parents[2]


def formatted(source: str, suffix: str = ".py") -> str:
    """The source as ruff would leave it: with its imports sorted, the unused ones dropped, and formatted."""
    for step in (["check", "--fix-only", "--quiet"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *step, "--stdin-filename", f"peers/generated{suffix}"]
        source = subprocess.run(ruff, input=source, cwd=ROOT, text=True, stdout=subprocess.PIPE, check=True).stdout
    return source


FILES = {
    "peers/protocol/types.py": lambda: formatted(client.types()),
    "peers/calls.py": lambda: formatted(client.calls()),
    "peers/rpc.py": lambda: formatted(stub.with_methods_that_store_work((ROOT / "peers/rpc.py").read_text("utf-8"))),
    "peers/rpc.pyi": lambda: formatted(stub.source(), ".pyi"),
    "docs/commands.md": references.commands,
    "docs/settings.md": references.settings,
    "docs/protocol.md": references.protocol,
}

stale = []
for name, build in FILES.items():
    path, content = ROOT / name, build()
    if not path.exists() or path.read_text(encoding="utf-8") != content:
        stale.append(name)
        if "--check" not in sys.argv:
            path.write_text(content, encoding="utf-8")
if stale and "--check" in sys.argv:
    sys.exit(f"Out of date: {', '.join(stale)}. Run `make generate`.")
