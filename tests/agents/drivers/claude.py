"""Claude Code. `world` is a `support.Roost`, and `bin` is the folder that holds the product's program."""

import json
from pathlib import Path

from .headless import run
from .terminal import Terminal

KEY = "dummy"


def prepare(world, model, bin, cwd=None):
    """Answer the first start's dialogs, keeping the other settings, and give the extra environment."""
    path = Path(world.env["HOME"], ".claude.json")
    state = json.loads(path.read_text()) if path.exists() else {}
    wanted = state | {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY], "rejected": []}}
    projects, folder = state.get("projects", {}), str(cwd or world.project)
    wanted["projects"] = projects | {folder: projects.get(folder, {}) | {"hasTrustDialogAccepted": True}}
    if wanted != state:
        path.write_text(json.dumps(wanted))
    return {
        "PATH": f"{bin}:{world.env['PATH']}",
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def _command(bin, options):
    mode = [] if "--dangerously-skip-permissions" in options else ["--permission-mode", "manual"]
    return [Path(bin, "claude"), *mode, *options]


def headless(world, model, bin, prompt, *options):
    run(world, _command(bin, ["-p", prompt, "--output-format", "json", *options]), prepare(world, model, bin))


def open(world, model, bin, *options, cwd=None, env=None):
    """The interface, ready for a prompt. It ends with `world` at the latest."""
    env = world.env | prepare(world, model, bin, cwd) | (env or {})
    terminal = Terminal(world.folder).start(_command(bin, options), env, cwd or world.project)
    terminal.wait_for("bypass permissions on" if "--dangerously-skip-permissions" in options else "for shortcuts")
    return terminal
