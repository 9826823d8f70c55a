"""JSON, edited in place. The standard decoder reads it and finds each value's place, once comments are blanked."""

import json
import re
from typing import Any, NamedTuple

from .documents import Document, Keys, nested

_STRING = r'("(?:[^"\\]++|\\.)*+")'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_TRAILING_COMMA = r",(?=\s*[}\]])"
_GAP = re.compile(r"[\s,:]*")
_REMARKS = re.compile(rf"(?:[ \t]*(?:{_COMMENT}))*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := pattern.match(text, position)) else position


def _blank(pattern: str, text: str) -> str:
    return re.sub(f"{_STRING}|{pattern}", lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


class PlainJson(Document):
    has_comments = has_trailing_commas = False

    def parse(self, text: str) -> Any:
        text = re.sub("^\ufeff", " ", text)
        self._code = _blank(_COMMENT, text) if self.has_comments else text
        data = json.loads(_blank(_TRAILING_COMMA, self._code) if self.has_trailing_commas else self._code)
        if not isinstance(data, dict):
            raise ValueError("it is not a JSON object")
        return data

    def _skip(self, position: int) -> int:
        return _end_of(_GAP, self._code, position)

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        """And where the object or list closes."""
        members, position = [], self._skip(opening + 1)
        while self._code[position] not in "]}":
            key, value = len(members), position
            if self._code[opening] == "{":
                key, after = _decode(self._code, position)
                value = self._skip(after)
            end = self._members(value)[1] + 1 if self._needs_walk(value) else _decode(self._code, value)[1]
            members.append(_Member(key, position, value, end))
            position = self._skip(end)
        return members, position

    def _needs_walk(self, value: int) -> bool:
        return self.has_trailing_commas and self._code[value] in "[{"

    def _find(self, keys: Keys) -> tuple[int, _Member | None, Keys]:
        """The deepest container on the way, its member if it has one, and the keys from there."""
        opening = self._code.index("{")
        while True:
            member = {each.key: each for each in self._members(opening)[0]}.get(keys[0])
            if not member or len(keys) == 1 or self._code[member.value] not in "[{":
                return opening, member, keys
            opening, keys = member.value, keys[1:]

    def _margin(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _unit(self) -> str | None:
        """One level of indentation. None in a file that is all on one line."""
        if found := re.search(r'\n([ \t]+)"', self._code):
            return found[1]
        return None if self.data and "\n" not in self.text.strip() else "  "

    def _render(self, value: Any, margin: str) -> str:
        return json.dumps(value, indent=self._unit()).replace("\n", self.newline + margin)

    def set(self, keys: Keys, value: Any) -> None:
        opening, member, (key, *rest) = self._find(keys)
        text, value = self.text, nested(tuple(rest), value)
        if member:
            return self.load(
                text[: member.value] + self._render(value, self._margin(member.start)) + text[member.end :]
            )
        (members, closing), unit, outer = self._members(opening), self._unit(), self._margin(opening)
        is_spread = members and "\n" in text[opening : members[-1].start]
        margin = self._margin(members[-1].start) if is_spread else outer + (unit or "")
        added = ("" if isinstance(key, int) else f"{json.dumps(key)}: ") + self._render(value, margin)
        if not members:
            added = f"{self.newline}{margin}{added}{self.newline}{outer}" if unit else added
            return self.load(text[: opening + 1] + added + text[opening + 1 :])
        last = members[-1].end
        is_spread = is_spread or "\n" in text[last:closing]
        added = (self.newline + margin if is_spread else " ") + added
        comma = self._code.find(",", last, closing)
        before, after = (",", "") if comma < 0 else ("", ",")
        end = _end_of(_REMARKS, text, max(last, comma + 1))
        return self.load(text[:last] + before + text[last:end] + added + after + text[end:])

    def delete(self, keys: Keys) -> None:
        opening, member, _ = self._find(keys)
        assert member
        text, (members, closing) = self.text, self._members(opening)
        head, tail = text[: member.start], text[member.end :]
        if (comma := self._code.find(",", member.end, closing)) >= 0:
            tail = text[member.end : comma] + text[comma + 1 :]
        elif len(members) > 1:
            comma = self._code.rindex(",", opening, member.start)
            head = text[:comma] + text[comma + 1 : member.start]
        if len(members) == 1 and len(head.rstrip()) == opening + 1:
            tail = tail.removeprefix(self.newline + self._margin(opening))
        joined = head.rstrip(" \t").removesuffix("\n").removesuffix("\r")
        is_after_comment = "//" in re.sub(_STRING, "", joined.rpartition("\n")[2])
        self.load((head if is_after_comment and not re.match(r"[ \t]*\r?\n", tail) else joined) + tail)


class JsonWithComments(PlainJson):
    has_comments = True


class Jsonc(JsonWithComments):
    has_trailing_commas = True
