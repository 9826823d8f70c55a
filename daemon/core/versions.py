"""Comparing this daemon's version with a client's."""

import re

from ...peers.protocol import VERSION


def is_older_than(version: str) -> bool:
    """Whether this daemon is older than a client of that version."""

    def numbers(text: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d{1,9}", text)]

    return numbers(VERSION) < numbers(version)
