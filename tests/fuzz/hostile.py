"""Hostile values. No path among them leads out of a test's scratch folder."""

import copy
import math
import os

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

SOAK_FACTOR = 40
TEXTS = [
    *("", " ", "\n", "\0", "a\0b", ".", "-", "--", "*", "**", "[", "{", "{{x}}", "%s%n", "{0}", "'", '"', "\\", "a=b"),
    *("é", "İß", "\u202e", "\U0010ffff", "\x1b[2J", "\x85", "²", "٣", "m٣", "1e999", "nan", "inf", "-1", "0", "null"),
    *("9" * 30, "9" * 5000, "g" + "9" * 30, "x" * 300, "x/" * 2040, "é" * 4000, "[" * 3000, "@all", "a:b", "a.b"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2030-01-01", "1-99999999999", "a,b"),
    *("loop", "loop/a", "pipe"),
]
NUMBERS = [
    *(0, 1, -1, 2, 100, 2**31, 2**53, 2**62 - 1, 2**63, -(2**63) - 1, 10**30, 10**400),
    *(0.5, 1e-320, 1e18, 1e308, -1e308, math.inf),
]
FRAGMENTS = [
    *(b'"\\ud800"', b'"\\udc00\\ud800"', b'"\\u0000"', b'"\xff"', b'"\xed\xa0\x80"', b'"\xc3"', '"é😀"'.encode()),
    *(b"1e999", b"-1e999", b"NaN", b"-0", b"9" * 400, b"9" * 5000, b"0." + b"1" * 999, b"[" * 199 + b"]" * 199),
    *(b"[" * 9999, b'{"a":' * 999, b"null", b"true", b"{}", b"[]", b'""', b"7", b'"a"'),
    *(b'"\0"', b"\r", b"\xef\xbb\xbf", b"\x1c"),
]
"""JSON values, and what is nearly one."""


def nested(depth):
    return [nested(depth - 1)] if depth else []


def anything(random, depth=2):
    match random.randrange(8 if depth else 6):
        case 0:
            return random.choice([None, True, False, [], {}, nested(150)])
        case 1 | 2:
            return random.choice(NUMBERS)
        case 6:
            return [anything(random, depth - 1) for _ in range(random.randrange(3))]
        case 7:
            return {random.choice(TEXTS): anything(random, depth - 1) for _ in range(random.randrange(3))}
    return random.choice(TEXTS)


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def mutated(random, document, extra=()):
    """A copy in which one or two values are gone, or are others."""
    document = copy.deepcopy(document)
    for _ in range(random.choice((1, 1, 2))):
        holder, key = random.choice([*_places(document)] or [([0], 0)])
        if random.random() < 0.15:
            del holder[key]
        else:
            is_text = isinstance(holder[key], str) and random.random() < 0.6
            holder[key] = random.choice([*TEXTS, *extra]) if is_text else anything(random)
    return document


def lay_traps(folder):
    """What some of the texts name."""
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe")


def fuzz(examples, *strategies):
    """Runs the function at once. With no strategy it gets a source of randomness.

    The daemon keeps its state from one example to the next, so a failure is not shrunk.
    """
    is_soak = settings.get_current_profile_name() == "soak"
    chosen = settings(
        max_examples=examples * (SOAK_FACTOR if is_soak else 1),
        derandomize=not is_soak,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    return lambda check: chosen(given(*strategies or [st.randoms(use_true_random=True)])(check))()
