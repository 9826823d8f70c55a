"""JSON, edited in place, so that the user's layout and comments stay.

Comments are first replaced by spaces, which keeps every offset. The standard decoder can then read the text, and find
where each value ends.
"""

import json
import re
from typing import Any, NamedTuple

from .documents import Document, Keys, nested

_STRING = r'("(?:[^"\\]++|\\.)*+")'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_TRAILING_COMMA = r",(?=\s*[}\]])"
_SEPARATORS = re.compile(r"[\s,:]*")
_COMMENTS_ON_LINE = re.compile(rf"(?:[ \t]*(?:{_COMMENT}))*")
_decode_at = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    """A member of an object or an item of a list, with its offsets in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


class _Container(NamedTuple):
    """An object or a list, with the offsets of its brackets."""

    opening: int
    members: list[_Member]
    closing: int


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    """The offset after whatever the pattern matches at this position."""
    found = pattern.match(text, position)
    return found.end() if found else position


def _blank_out(pattern: str, text: str) -> str:
    """Replace what the pattern matches outside strings by spaces, keeping line ends."""
    return re.sub(f"{_STRING}|{pattern}", lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


class PlainJson(Document):
    has_comments = False
    has_trailing_commas = False

    def parse(self, text: str) -> Any:
        text = re.sub("^\ufeff", " ", text)
        self._code = _blank_out(_COMMENT, text) if self.has_comments else text
        """The text without its comments, at the same offsets."""
        data = json.loads(_blank_out(_TRAILING_COMMA, self._code) if self.has_trailing_commas else self._code)
        if not isinstance(data, dict):
            raise ValueError("it is not a JSON object")
        return data

    def _container_at(self, opening: int) -> _Container:
        """Find the members of the object or list whose opening bracket is at this offset."""
        members: list[_Member] = []
        position = _skip(_SEPARATORS, self._code, opening + 1)
        while self._code[position] not in "]}":
            key, value_start = len(members), position
            if self._code[opening] == "{":
                key, key_end = _decode_at(self._code, position)
                value_start = _skip(_SEPARATORS, self._code, key_end)
            end = self._end_of_value(value_start)
            members.append(_Member(key, position, value_start, end))
            position = _skip(_SEPARATORS, self._code, end)
        return _Container(opening, members, position)

    def _end_of_value(self, start: int) -> int:
        if self.has_trailing_commas and self._code[start] in "[{":  # The standard decoder would refuse such a comma.
            return self._container_at(start).closing + 1
        return _decode_at(self._code, start)[1]

    def _find(self, keys: Keys) -> tuple[_Container, _Member | None, Keys]:
        """Follow keys as far as they lead. Gives the last container, its member for the next key, and the keys left."""
        container = self._container_at(self._code.index("{"))
        while True:
            # Of two members with one key, the last counts.
            member = {each.key: each for each in container.members}.get(keys[0])
            if not member or len(keys) == 1 or self._code[member.value_start] not in "[{":
                return container, member, keys
            container, keys = self._container_at(member.value_start), keys[1:]

    def _indent_at(self, position: int) -> str:
        """The indentation of the line that holds this offset."""
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _indent_unit(self) -> str | None:
        """One level of the file's indentation. None in a file that is all on one line."""
        if found := re.search(r'\n([ \t]+)"', self._code):
            return found[1]
        return None if self.data and "\n" not in self.text.strip() else "  "

    def _render(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=self._indent_unit()).replace("\n", self.newline + indent)

    def set(self, keys: Keys, value: Any) -> None:
        container, member, keys_left = self._find(keys)
        value = nested(keys_left[1:], value)
        if member:
            rendered = self._render(value, self._indent_at(member.start))
            self.load(self.text[: member.value_start] + rendered + self.text[member.end :])
        else:
            self._append(container, keys_left[0], value)

    def _append(self, container: _Container, key: str | int, value: Any) -> None:
        """Add a last member to a container, laid out like those that it has."""
        text, (opening, members, closing) = self.text, container
        unit, outer_indent = self._indent_unit(), self._indent_at(opening)
        is_multiline = bool(members) and "\n" in text[opening : members[-1].start]
        indent = self._indent_at(members[-1].start) if is_multiline else outer_indent + (unit or "")
        label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
        added = label + self._render(value, indent)
        if not members:
            if unit:
                added = f"{self.newline}{indent}{added}{self.newline}{outer_indent}"
            self.load(text[: opening + 1] + added + text[opening + 1 :])
            return
        last_end = members[-1].end
        needs_own_line = is_multiline or "\n" in text[last_end:closing]
        added = (self.newline + indent if needs_own_line else " ") + added
        # The new member goes after any comment on the last one's line, and has a trailing comma if that one had.
        trailing_comma = self._code.find(",", last_end, closing)
        if trailing_comma < 0:
            place = _skip(_COMMENTS_ON_LINE, text, last_end)
            self.load(text[:last_end] + "," + text[last_end:place] + added + text[place:])
        else:
            place = _skip(_COMMENTS_ON_LINE, text, trailing_comma + 1)
            self.load(text[:place] + added + "," + text[place:])

    def delete(self, keys: Keys) -> None:
        (opening, members, closing), member, _ = self._find(keys)
        if not member:
            raise KeyError(keys)
        text = self.text
        head, tail = text[: member.start], text[member.end :]
        # One comma goes with the member: the one after it, or else the one before it.
        comma = self._code.find(",", member.end, closing)
        if comma >= 0:
            tail = text[member.end : comma] + text[comma + 1 :]
        elif len(members) > 1:
            comma = self._code.rindex(",", opening, member.start)
            head = text[:comma] + text[comma + 1 : member.start]
        is_left_empty = len(members) == 1 and len(head.rstrip()) == opening + 1
        if is_left_empty:
            tail = tail.removeprefix(self.newline + self._indent_at(opening))
        # The line break before the member goes too, unless that would pull what follows into a `//` comment.
        trimmed_head = head.rstrip(" \t").removesuffix("\n").removesuffix("\r")
        ends_in_comment = "//" in re.sub(_STRING, "", trimmed_head.rpartition("\n")[2])
        must_keep_break = ends_in_comment and not re.match(r"[ \t]*\r?\n", tail)
        self.load((head if must_keep_break else trimmed_head) + tail)


class JsonWithComments(PlainJson):
    has_comments = True


class Jsonc(JsonWithComments):
    has_trailing_commas = True
