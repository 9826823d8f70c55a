"""Hiding the values of secret variables in what a run prints. Only the process that inherited them knows them."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from . import env_files
from .protocol.secrets import REDACTED, SECRET_NAMES, embedded_passwords, is_among

MIN_SECRET_CHARACTERS = 8
"""Local servers are given keys such as `x` or `none`, and hiding those would garble every text."""
_ORDINARY_WORD = re.compile(r"[A-Za-z_-]{,15}|\d+")
"""A `.env` for development holds values such as `postgres` or `change-me`, which the project's code holds too."""


def _printed_forms(value: str) -> set[str]:
    """A program may print a value whole, escaped as JSON, or line by line. It may print only the password in it."""
    passwords = embedded_passwords(value)
    forms = {value, json.dumps(value)[1:-1], *value.splitlines(), *passwords, *map(unquote, passwords)}
    return {form.strip() for form in forms if len(form.strip()) >= MIN_SECRET_CHARACTERS}


def _secret_forms(variables: Iterable[tuple[str, str]], more_names: Iterable[str]) -> Iterator[str]:
    names = (*SECRET_NAMES, *more_names)
    for name, value in variables:
        if len(value) >= MIN_SECRET_CHARACTERS and (is_among(name, names) or embedded_passwords(value)):
            yield from _printed_forms(value)


class Secrets:
    def __init__(self, environment: Mapping[str, str], more_names: Iterable[str] = ()) -> None:
        self._values: list[bytes] = []
        self.add(environment, more_names)

    def add(self, environment: Mapping[str, str], more_names: Iterable[str] = ()) -> None:
        """Also hide the secrets among these variables. `more_names` are globs, beside the default ones."""
        self._hide(_secret_forms(environment.items(), more_names))

    def add_env_files(self, directory: str, more_names: Iterable[str] = ()) -> None:
        """Also hide the secrets in the `.env` files of the checkout that holds this directory."""
        forms = _secret_forms(env_files.variables_near(directory), more_names)
        self._hide(form for form in forms if not _ORDINARY_WORD.fullmatch(form))

    def _hide(self, forms: Iterable[str]) -> None:
        self._values = sorted({*self._values, *map(os.fsencode, forms)}, key=len, reverse=True)

    @property
    def longest_bytes(self) -> int:
        return len(self._values[0]) if self._values else 0

    def redact(self, text: str) -> str:
        data = text.encode(errors="surrogatepass")
        return text if (hidden := self.redact_bytes(data)) == data else hidden.decode(errors="replace")

    def redact_bytes(self, data: bytes) -> bytes:
        return self._redact_until(data, len(data))[0]

    def redact_so_far(self, data: bytes) -> tuple[bytes, bytes]:
        """For a stream: what can be shown now, and the end that must wait because a secret may begin in it."""
        return self._redact_until(data, min((_unfinished_at(data, value) for value in self._values), default=len(data)))

    def _redact_until(self, data: bytes, end: int) -> tuple[bytes, bytes]:
        """Hide each secret that begins before `end`, and give the rest of the data apart."""
        present = [re.escape(value) for value in self._values if value in data]
        shown, position = [], 0
        for found in re.finditer(b"|".join(present), data) if present else ():
            if found.start() >= end:
                break
            shown += [data[position : found.start()], REDACTED.encode()]
            position = found.end()
        return b"".join([*shown, data[position:end]]), data[max(position, end) :]


def _unfinished_at(data: bytes, value: bytes) -> int:
    """Where the data ends with a part of the value, or the data's length if it does not."""
    place = max(0, len(data) - len(value) + 1)
    while (place := data.find(value[:1], place)) >= 0:
        if value.startswith(memoryview(data)[place:]):
            return place
        place += 1
    return len(data)
