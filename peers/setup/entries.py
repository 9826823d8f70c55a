"""The kinds of entry that Roost has in a settings file. Each knows its own, also from an older install."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..products import HOOK_TOOL
from ..protocol import HOOK_PROGRAM, Json
from .documents import Document, Keys, spell
from .wiring import SERVER


class Edit(NamedTuple):
    """It names only Roost's own keys, so it is safe to show."""

    action: str
    keys: Keys

    def __str__(self) -> str:
        return f"{self.action} {spell(self.keys)}"


def _container(document: Document, keys: Keys, kind: type) -> Any:
    for depth in range(1, len(keys) + 1):
        found, wanted = document.get(keys[:depth]), kind if depth == len(keys) else dict
        if found is not None and not isinstance(found, wanted):
            raise ValueError(f"{spell(keys[:depth])} is not {'a list' if wanted is list else 'an object'}")
    return document.get(keys) or kind()


def _prune(document: Document, keys: Keys, had: list[Keys]) -> None:
    while keys and keys not in had and document.get(keys) in ({}, [], None):
        if document.get(keys) is not None:
            document.delete(keys)
        keys = keys[:-1]


def _present(document: Document, *paths: Keys) -> list[Keys]:
    prefixes = {keys[:depth] for keys in paths for depth in range(1, len(keys) + 1)}
    return sorted(keys for keys in prefixes if document.get(keys) is not None)


class Server(NamedTuple):
    """The MCP server. What the user adds to it stays for as long as it does."""

    parent: str
    fields: Json

    def marks_set_up(self, document: Document) -> bool:
        return "roost.cli" in (text := str(document.get((self.parent, SERVER)))) and "--product" in text

    def present(self, document: Document) -> list[Keys]:
        return _present(document, (self.parent,))

    def add(self, document: Document) -> Iterator[Edit]:
        keys = (self.parent, SERVER)
        found = _container(document, keys, dict)
        if not found:
            document.set(keys, self.fields)
            yield Edit("add", keys)
        elif not self.marks_set_up(document):
            raise ValueError(f"{spell(keys)} is a server that Roost did not add, and needs another name")
        elif stale := [name for name, value in self.fields.items() if found.get(name) != value]:
            for name in stale:
                document.set((*keys, name), self.fields[name])
            yield Edit("update", keys)

    def remove(self, document: Document, had: list[Keys]) -> Iterator[Edit]:
        if self.marks_set_up(document):
            document.delete((self.parent, SERVER))
            _prune(document, (self.parent,), had)
            yield Edit("remove", (self.parent, SERVER))


def _is_our_hook(hook: Any) -> bool:
    if not isinstance(hook, dict):
        return False
    is_via_relay = hook.get("server") == SERVER and hook.get("tool") == HOOK_TOOL
    return is_via_relay or f"roost/peers/{HOOK_PROGRAM}" in json.dumps(hook.get("command"))


def our_hooks(document: Document, event: str) -> list[Keys]:
    groups = document.get(("hooks", event))
    return [
        ("hooks", event, group, "hooks", index)
        for group in range(len(groups) if isinstance(groups, list) else 0)
        if isinstance(hooks := document.get(("hooks", event, group, "hooks")), list)
        for index, hook in enumerate(hooks)
        if _is_our_hook(hook)
    ]


def lacks_fallback(document: Document) -> bool:
    """Whether the check before a tool call is made only through the relay."""
    return {document.get((*keys, "type")) for keys in our_hooks(document, "PreToolUse")} == {"mcp_tool"}


class Hooks(NamedTuple):
    """A group for each event. It goes last and then keeps its place, because Codex trusts hooks by position."""

    groups: dict[str, Json]

    def marks_set_up(self, document: Document) -> bool:
        return any(our_hooks(document, event) for event in self.groups)

    def present(self, document: Document) -> list[Keys]:
        return _present(document, *(("hooks", event) for event in self.groups))

    def add(self, document: Document) -> Iterator[Edit]:
        for event in _container(document, ("hooks",), dict):
            if event not in self.groups and self._drop(document, our_hooks(document, event), []):
                yield Edit("remove", ("hooks", event))
        for event, wanted in self.groups.items():
            before, found = document.text, our_hooks(document, event)
            if not (found and self._update(document, found, wanted)):
                self._drop(document, found, [("hooks", event)])
                document.set(("hooks", event, len(_container(document, ("hooks", event), list))), wanted)
            if document.text != before:
                yield Edit("update" if found else "add", ("hooks", event))

    def _update(self, document: Document, found: list[Keys], wanted: Json) -> bool:
        """False if that would change when someone else's hook runs."""
        group = document.get(found[0][:3])
        if group.get("matcher") == wanted.get("matcher") and len(found) == len(wanted["hooks"]):
            for keys, hook in zip(found, wanted["hooks"], strict=True):
                if document.get(keys) != hook:
                    document.set(keys, hook)
            return True
        if not all(map(_is_our_hook, group["hooks"])):
            return False
        self._drop(document, found[len(group["hooks"]) :], [])
        document.set(found[0][:3], wanted)
        return True

    def _drop(self, document: Document, found: list[Keys], had: list[Keys]) -> bool:
        for keys in reversed(found):
            document.delete(keys if len(document.get(keys[:-1])) > 1 else keys[:3])
            _prune(document, keys[:2], had)
        return bool(found)

    def remove(self, document: Document, had: list[Keys]) -> Iterator[Edit]:
        events = document.get(("hooks",))
        for event in events if isinstance(events, dict) else ():
            if self._drop(document, our_hooks(document, event), had):
                yield Edit("remove", ("hooks", event))


class Listed(NamedTuple):
    """A word in a list."""

    keys: Keys
    word: str

    def marks_set_up(self, document: Document) -> bool:
        return False

    def present(self, document: Document) -> list[Keys]:
        has_word = self.word in _container(document, self.keys, list)
        return [*_present(document, self.keys), *([(*self.keys, self.word)] if has_word else [])]

    def add(self, document: Document) -> Iterator[Edit]:
        if self.word not in (words := _container(document, self.keys, list)):
            document.set((*self.keys, len(words)), self.word)
            yield Edit("add", (*self.keys, self.word))

    def remove(self, document: Document, had: list[Keys]) -> Iterator[Edit]:
        words = document.get(self.keys)
        if isinstance(words, list) and self.word in words and (*self.keys, self.word) not in had:
            document.delete((*self.keys, words.index(self.word)))
            _prune(document, self.keys, had)
            yield Edit("remove", (*self.keys, self.word))


class Default(NamedTuple):
    """A value, unless the user has chosen one for it or for all of its parent."""

    keys: Keys
    value: str | bool
    needs_record: bool = False
    """It is removed only if the ledger says that Roost added it. Older set-ups did not note whether the user had it."""

    def marks_set_up(self, document: Document) -> bool:
        return False

    def present(self, document: Document) -> list[Keys]:
        return _present(document, self.keys)

    def add(self, document: Document) -> Iterator[Edit]:
        if document.get(self.keys) is None and isinstance(document.get(self.keys[:-1]), dict | None):
            document.set(self.keys, self.value)
            yield Edit("add", self.keys)

    def remove(self, document: Document, had: list[Keys]) -> Iterator[Edit]:
        if document.get(self.keys) == self.value and self.keys not in had:
            document.delete(self.keys)
            _prune(document, self.keys[:-1], had)
            yield Edit("remove", self.keys)


Entry = Server | Hooks | Listed | Default
"""`marks_set_up` says that the entry is there, and that only Roost could have put it there. In a file without such an
entry, `present` gives the keys that are the user's already. `remove` gets them back as `had`, and keeps them."""
