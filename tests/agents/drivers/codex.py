"""Codex. `world` is a `support.Roost`, and `bin` is the folder that holds the product's program."""

from pathlib import Path

import tomlkit

from support import wait_until

from .headless import run
from .terminal import Terminal

DEFAULTS = {
    "model": "gpt-5.5",  # It calls tools directly. Later models call them only from inside a program.
    "notice": {"model_migrations": {"gpt-5.5": "gpt-6-sol"}},
    "model_provider": "scripted",
    "approval_policy": "never",
    "sandbox_mode": "danger-full-access",
    "check_for_update_on_startup": False,
    "disable_paste_burst": True,  # Or else Enter straight after quick typing only starts a new line.
    "analytics": {"enabled": False},
    "features": {"plugins": False, "daemon_updates": False},
}
TRUST, READY = "2. Trust all and continue", "GPT-5.5 default"


def prepare(world, model, bin, cwd=None, **settings):
    """Answer the first start's dialogs, keeping the other settings, and give the extra environment."""
    path = Path(world.env["HOME"], ".codex", "config.toml")
    path.parent.mkdir(exist_ok=True)
    config = tomlkit.parse(path.read_text() if path.exists() else "")
    config.update({key: value for key, value in DEFAULTS.items() if key not in config} | settings)
    provider = {"name": "scripted", "base_url": f"{model.url}/v1", "env_key": "SCRIPTED_KEY", "wire_api": "responses"}
    config["model_providers"] = {"scripted": provider}
    config.setdefault("projects", {})[str(cwd or world.project)] = {"trust_level": "trusted"}
    path.write_text(tomlkit.dumps(config))
    # Codex does not make its helper programs in a home that is inside the temporary folder.
    temporary = world.folder / "codex-tmp"
    temporary.mkdir(exist_ok=True)
    return {"PATH": f"{bin}:{world.env['PATH']}", "SCRIPTED_KEY": "dummy", "TMPDIR": str(temporary)}


def headless(world, model, bin, prompt, *options):
    flags = ["--json", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
    run(world, [Path(bin, "codex"), "exec", *flags, *options, prompt], prepare(world, model, bin))


def _is_ready(terminal):
    """Take one step towards trusting the hooks. A dialog that has just opened drops keys, so steps are repeated."""
    screen = terminal.screen()
    if f"\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} {TRUST}" in screen:
        terminal.press("Enter")
    elif TRUST in screen:
        terminal.type("2")
        return False
    return READY in screen


def open(world, model, bin, *options, cwd=None, env=None):
    """The interface, with its hooks trusted and ready for a prompt. It ends with `world` at the latest."""
    env = world.env | prepare(world, model, bin, cwd) | (env or {})
    terminal = Terminal(world.folder).start([Path(bin, "codex"), *options], env, cwd or world.project)
    try:
        wait_until(lambda: _is_ready(terminal), "Codex's prompt")
    except AssertionError as error:
        error.add_note(terminal.screen())
        raise
    return terminal
