"""Changing one key of a configuration file, keeping its format, comments and spelling.

This runs in the command's own process, so a file can be mended while it keeps the daemon from working.
"""

import codecs
import io
import json
import os
import re
import tempfile
from collections.abc import Callable, MutableMapping
from typing import Any

from .. import documents
from ..documents import UnreadableDocument
from . import files, keys, layers
from .keys import BadSetting, Key, Path
from .schema import SYNONYMS

Document = MutableMapping[Any, Any]


def edited(path: str, content: bytes, key: Key, value: Any) -> bytes:
    """The file's new content. None removes the key."""
    try:
        text, suffix = documents.decode(content), documents.suffix_of(path)
        if not isinstance(documents.parse(text, suffix), dict | None):
            raise UnreadableDocument("it should hold keys and values")
    except UnreadableDocument as error:
        raise BadSetting(f"{path}: {error}.") from None
    rewrite = {".toml": _rewrite_toml, ".json": _rewrite_json}.get(suffix, _rewrite_yaml)
    changed = rewrite(text.replace("\r\n", "\n"), lambda document: _assign(document, key, value))
    if "\r\n" in text:
        changed = changed.replace("\n", "\r\n")
    result = changed.encode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8")
    if files.understand(path, result).layer.get(key.path) != value:
        raise BadSetting(f"{path}: {key.name} cannot be changed where it is written. Edit the file by hand.")
    return result


def write(path: str, content: bytes) -> None:
    """Replace the file in one step, through any link to it, keeping its mode."""
    target = os.path.realpath(path)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(target), prefix=".config-") as folder:
        with open(f"{folder}/draft", "wb") as draft:
            os.fchmod(draft.fileno(), os.stat(target).st_mode if os.path.exists(target) else 0o600)
            draft.write(content)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, target)


def _assign(document: Document, key: Key, value: Any) -> None:
    profile = key.path[:2] if key.path[0] == keys.PROFILES else ()
    synonyms = [(*profile, *each.split(".")) for each, name in SYNONYMS.items() if key.name.endswith(name)]
    places = [_place(document, path) for path in (key.path, *synonyms)]
    place = next((place for place, exists in places if exists), places[0][0])
    if value is None:
        if any(exists for _, exists in places):
            _section(document, place[:-1]).pop(place[-1])
        return
    section = document
    for depth, name in enumerate(place[:-1]):
        if not isinstance(section.get(name), MutableMapping):
            section[name] = layers.nest({place[depth + 1 :]: value})
            return
        section = section[name]
    section[place[-1]] = value


def _section(document: Document, place: Path) -> Document:
    return _section(document[place[0]], place[1:]) if place else document


def _place(section: Any, path: Path) -> tuple[Path, bool]:
    """The document's own keys for a path, as far as it has them, and whether it has them all."""
    best = path
    for name in section if isinstance(section, MutableMapping) else ():
        parts = str(name).split(".")
        if len(parts) <= len(path) and all(map(keys.same_word, parts, path)):
            rest, exists = _place(section[name], path[len(parts) :])
            best = (name, *rest)
            if exists:
                return best, True
    return best, not path


def _rewrite_toml(text: str, change: Callable[[Document], None]) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    change(document)
    return tomlkit.dumps(document)


def _rewrite_json(text: str, change: Callable[[Document], None]) -> str:
    document = json.loads(text.strip() or "null") or {}
    change(document)
    indent = re.search(r"^[ \t]+", text, re.MULTILINE)
    return json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"


def _rewrite_yaml(text: str, change: Callable[[Document], None]) -> str:
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = files.MAX_FILE_BYTES
    yaml.explicit_start = text.startswith("---")
    if indent := re.search(r"^ +(?=[^\s#-])", text, re.MULTILINE):
        yaml.indent(mapping=len(indent[0]), sequence=len(indent[0]) + 2, offset=len(indent[0]))
    document, output = yaml.load(text), io.StringIO()
    if document is None:
        # A file of comments alone has no node to keep them on.
        document, yaml.explicit_start = {}, False
        output.write(text if text.endswith("\n") or not text else f"{text}\n")
    change(document)
    yaml.dump(document, output)
    return output.getvalue()
