"""Providers' keys, which only a host ever holds."""

import contextlib
import json
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..protocol import RoostError
from ..protocol.products import PRODUCTS
from ..protocol.secrets import REDACTED
from ..redaction import MIN_SECRET_CHARACTERS, Secrets

WELL_KNOWN = frozenset(
    {
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_CUSTOM_HEADERS",
        "OPENAI_ADMIN_KEY",
        "OPENAI_API_KEY",
        "OPENAI_CUSTOM_HEADERS",
        "OPENROUTER_API_KEY",
        *(name for product in PRODUCTS.values() for name in product.key_variables),
    }
)
_MAX_FILE_BYTES = 256 * 1024


class Keys:
    """The environment's variables, then those of `.env` in the home, which never enter any environment."""

    def __init__(self, home: Path | str, environment: Mapping[str, str], *, only_to_hide: bool = False) -> None:
        """Work that only hides keys goes on whatever is wrong with the file."""
        self.file = Path(home) / ".env"
        self.names = set(WELL_KNOWN)
        """The variables that must not reach a tool's process. `Models` adds those of the configured providers."""
        self.secrets = Secrets(environment)
        self._environment = environment
        self._stored: dict[str, str] = {}
        with contextlib.suppress(*[RoostError] * only_to_hide):
            self._stored = _read(self.file, may_be_open=only_to_hide)

    def protect(self, names: Iterable[str]) -> None:
        self.names.update(names)

    def get(self, name: str) -> str | None:
        return self._environment.get(name, "").strip() or self._stored.get(name)

    def may_be_in(self, value: Any) -> bool:
        """Whatever the names of the configured providers' variables."""
        text = json.dumps(value, default=str)
        values = (each.strip() for source in (self._environment, self._stored) for each in source.values())
        return any(len(each) >= MIN_SECRET_CHARACTERS and json.dumps(each)[1:-1] in text for each in values)

    def redact_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.redact(name): self.redact_json(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.redact_json(each) for each in value]
        return self.redact(value) if isinstance(value, str) else value

    def redact(self, text: str) -> str:
        values = {source.get(name, "").strip() for name in self.names for source in (self._environment, self._stored)}
        for value in sorted(values, key=len, reverse=True):
            if len(value) >= MIN_SECRET_CHARACTERS:
                text = text.replace(value, REDACTED)
        return text

    def redact_output(self, text: str) -> str:
        """What a tool or a hook prints loses the values of all secret variables, and not only keys."""
        return self.redact(self.secrets.redact(text))


def _read(file: Path, *, may_be_open: bool) -> dict[str, str]:
    try:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_uid != os.geteuid():
            raise RoostError("INVALID_CONFIG", f"{file} holds keys, so it must be a plain file of your own.")
        if status.st_mode & 0o177 and not may_be_open:
            mode = stat.S_IMODE(status.st_mode)
            raise RoostError("INVALID_CONFIG", f"{file} holds keys, but has mode {mode:04o}. Run `chmod 600 {file}`.")
        if status.st_size > _MAX_FILE_BYTES:
            raise RoostError("INVALID_CONFIG", f"{file} is over {_MAX_FILE_BYTES >> 10} KiB.")
        from dotenv import dotenv_values

        values = dotenv_values(file, interpolate=False, encoding="utf-8-sig")
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise RoostError("INVALID_CONFIG", f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise RoostError("INVALID_CONFIG", f"{file} is not UTF-8. Save it in that encoding.") from None
    return {name: value.strip() for name, value in values.items() if value}
