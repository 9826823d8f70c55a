"""Where one user's daemon keeps its files. Paths are strings because importing pathlib slows every command."""

import os
import stat

from . import RoostError

# sun_path holds 104 bytes on macOS and 108 on Linux, with the closing NUL.
_MAX_SOCKET_PATH_BYTES = 103
_DEFAULT = "~/.roost"


class Home:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        chosen = path or os.environ.get("ROOST_HOME") or _DEFAULT
        self.path = os.path.realpath(os.path.expanduser(chosen))
        self.database = f"{self.path}/roost.db"
        self.log = f"{self.path}/daemon.log"
        self.run_logs = f"{self.path}/runs"
        self.worktrees = f"{self.path}/worktrees"
        self.start_lock = f"{self.path}/start.lock"
        self.daemon_lock = f"{self.path}/daemon.lock"
        self.config_lock = f"{self.path}/config.lock"
        self.stop_marker = f"{self.path}/stopped"
        self._socket_folders = self._short_folders()
        sockets = self._socket_folders[-1] if self._socket_folders else self.path
        self.socket = f"{sockets}/roost.sock"
        self.bus = f"{sockets}/bus.sock"

    @property
    def is_default(self) -> bool:
        return self.path == Home(_DEFAULT).path

    @property
    def tag(self) -> str:
        """A short name for this home in branches and refs, since two homes may share a repository."""
        import zlib

        return f"{zlib.crc32(os.fsencode(self.path)) & 0xFFFF:04x}"

    def _short_folders(self) -> list[str]:
        if len(os.fsencode(f"{self.path}/roost.sock")) <= _MAX_SOCKET_PATH_BYTES:
            return []
        import hashlib

        # Never TMPDIR or XDG_RUNTIME_DIR: shells disagree on them, and all must reach one daemon.
        parent = f"/tmp/roost-{os.getuid()}"
        return [parent, f"{parent}/{hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]}"]

    def run_log(self, run: str) -> str:
        return f"{self.run_logs}/{run}.log"

    def run_events(self, run: str) -> str:
        return f"{self.run_logs}/{run}.events"

    def create(self) -> None:
        """Make the folders, for this user alone."""
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        for folder in (self.path, self.run_logs, *self._socket_folders):
            os.makedirs(folder, 0o700, exist_ok=True)
            if _own_folder_mode(folder) != 0o700:
                os.chmod(folder, 0o700)

    def check_socket_folder(self) -> None:
        """Refuse a socket that another user could have put there."""
        for folder in self._socket_folders or [self.path]:
            _own_folder_mode(folder)


def _own_folder_mode(folder: str) -> int:
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & stat.S_ISVTX:
        raise RoostError(
            "UNSAFE_HOME",
            f"{folder} is not a folder that belongs to you alone. Set ROOST_HOME to a short path of your own.",
        )
    return stat.S_IMODE(found.st_mode)


def open_private(path: str, flags: int) -> int:
    """An `opener` for files that only this user may read, whatever the umask."""
    return os.open(path, flags, 0o600)
