"""opencode, in a scratch home and against the scripted model."""

import json
from pathlib import Path

from .headless import run
from .terminal import Terminal

SWITCHES = ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "AUTOUPDATE")


def prepare(world, model, bin):
    """Add settings under which no dialog shows, keeping the others, and give the extra environment."""
    folder = Path(world.env["HOME"], ".config", "opencode")
    # Unless its plugin library looks installed, opencode waits for npm before it loads any plugin.
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (folder / "package-lock.json").write_text(json.dumps(lock))
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"},
        # The second name makes opencode offer `apply_patch` in place of `write` and `edit`.
        "models": {name: {"cost": {"input": 1, "output": 10}} for name in ("model", "gpt-5")},
    }
    settings = {
        "$schema": "https://opencode.ai/config.json",
        "model": "scripted/model",
        "enabled_providers": ["scripted"],
        "provider": {"scripted": provider},
    }
    # opencode merges this file with `opencode.json`, which is left to the test.
    (folder / "config.json").write_text(json.dumps(settings, indent=2))
    return {"PATH": f"{bin}:{world.env['PATH']}"} | {f"OPENCODE_DISABLE_{name}": "1" for name in SWITCHES}


def headless(world, model, bin, prompt, *options):
    run(world, [Path(bin, "opencode"), "run", *options], prepare(world, model, bin), input=prompt)


def open(world, model, bin, *options, cwd=None, env=None):
    """The interface, ready for a prompt. It ends with `world` at the latest."""
    env = world.env | prepare(world, model, bin) | (env or {})
    terminal = Terminal(world.folder).start([Path(bin, "opencode"), *options], env, cwd or world.project)
    terminal.wait_for("commands" if "--continue" in options else "Ask anything")
    return terminal
