"""Having the user's service manager start the daemon at login, and again after a crash.

The service runs `daemon run --service`, which exits 0 when the daemon is stopped or another one serves, and
neither manager restarts what exits 0.
"""

import contextlib
import hashlib
import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

from ..lifecycle import daemon_variables
from ..protocol import RoostError
from ..protocol.home import Home
from ..user_files import replace_file
from . import ledger

_MARK = "Written by `roost daemon install`, and removed by `roost daemon install --remove`."
_MANAGER_SECONDS = 60
_COMMAND = (sys.executable, "-P", "-m", "roost.cli", "daemon", "run", "--service")


class _Systemd:
    program = "systemctl"

    def path(self, name: str) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", f"systemd/user/{name}.service")

    def content(self, name: str, environment: dict[str, str]) -> bytes:
        lines = [
            f"# {_MARK}",
            "[Unit]",
            "Description=Roost",
            "StartLimitIntervalSec=60",
            "\n[Service]",
            f"ExecStart={' '.join(map(_systemd_quote, _COMMAND))}",
            *(f"Environment={_systemd_quote(f'{key}={value}')}" for key, value in environment.items()),
            "Restart=on-failure",
            "RestartSec=2",
            "\n[Install]",
            "WantedBy=default.target\n",
        ]
        return os.fsencode("\n".join(lines))

    def load(self, path: Path) -> None:
        _run_manager(self.program, "--user", "daemon-reload")
        _run_manager(self.program, "--user", "enable", "--now", path.name)

    def unload(self, path: Path) -> None:
        _run_manager(self.program, "--user", "disable", "--now", path.name)


class _Launchd:
    program = "launchctl"

    def path(self, name: str) -> Path:
        return Path.home() / f"Library/LaunchAgents/local.{name}.plist"

    def content(self, name: str, environment: dict[str, str]) -> bytes:
        return plistlib.dumps(
            {
                "Comment": _MARK,
                "Label": self.path(name).stem,
                "ProgramArguments": _COMMAND,
                "EnvironmentVariables": environment,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
            }
        )

    def load(self, path: Path) -> None:
        with contextlib.suppress(RoostError):  # launchd refuses to load a service twice.
            self.unload(path)
        _run_manager(self.program, "bootstrap", f"gui/{os.getuid()}", str(path))

    def unload(self, path: Path) -> None:
        _run_manager(self.program, "bootout", f"gui/{os.getuid()}/{path.stem}")


_MANAGERS = {manager.program: manager for manager in (_Launchd(), _Systemd())}


def _systemd_quote(word: str) -> str:
    escaped = word.translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("%"): "%%", ord("\n"): "\\n"})
    return f'"{escaped}"'


def _run_manager(*command: str) -> None:
    """Run a `systemctl` or `launchctl` command, and raise RoostError with its message if it fails."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_MANAGER_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RoostError("INVALID_STATE", f"Cannot run {command[0]}: {error}.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
        raise RoostError("INVALID_STATE", f"`{' '.join(command)}` failed: {said.removesuffix('.')}.")


def _service_name(home: Home) -> str:
    """The name of a home's service. Each home has its own."""
    return "roost" if home.is_default else f"roost-{hashlib.sha256(os.fsencode(home.path)).hexdigest()[:8]}"


def _is_ours(path: Path) -> bool:
    return path.exists() and _MARK.encode() in path.read_bytes()


def install(home: Home) -> str:
    """Write the service's file, start the service, and give the file's path."""
    manager = next((each for program, each in _MANAGERS.items() if shutil.which(program)), None)
    if not manager:
        raise RoostError("INVALID_STATE", "There is no systemctl or launchctl here. Any command starts the daemon.")
    name = _service_name(home)
    with ledger.editing(home) as installed:
        path = Path(installed["service"]["path"]) if installed["service"] else manager.path(name).absolute()
        is_new = not path.exists()
        if not (is_new or _is_ours(path)):
            raise RoostError("INVALID_STATE", f"{path} is not Roost's, so it was left alone. Move it away first.")
        installed["service"] = {"manager": manager.program, "path": str(path)}
        ledger.write(home, installed)  # This comes first, so that an install that is cut short can be undone.
        replace_file(str(path), manager.content(name, daemon_variables(home)), new_mode=0o644)
        Path(home.stop_marker).unlink(missing_ok=True)
        try:
            manager.load(path)
        except RoostError:
            if is_new:
                path.unlink()
                ledger.write(home, {**installed, "service": None})
            raise
    return str(path)


def remove(home: Home) -> tuple[str | None, str | None]:
    """Stop the service and delete its file. Gives the file's path, and the manager's error if it had one.

    That error is not raised, since without the file the manager starts nothing anyway.
    """
    if not ledger.read(home)["service"]:
        return None, None
    with ledger.editing(home) as installed:
        record = installed["service"]
        installed["service"] = None
        if not record or not _is_ours(Path(record["path"])):
            return None, None
        path, problem = Path(record["path"]), None
        try:
            _MANAGERS[record["manager"]].unload(path)
        except RoostError as error:
            problem = error.message
        path.unlink()
    return str(path), problem
