"""Settings files as people lay them out. The command runs in this process, since there are many."""

import json
import tomllib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from roost.cli.root import execute
from settings_files import lay, snapshot, user

GAPS = st.sampled_from(["", " ", "\n", "\n  ", "\r\n\t", ' // a "}, \n', " /* [, */ ", "\n\n    "])
VALUES = st.sampled_from(["1e3", '"// }, \\" /*"', "[ ]", '{"a": [1, {}]}', "null"])


@st.composite
def objects(draw, members, trailing_comma):
    def gap():
        return draw(GAPS)

    chosen = draw(st.lists(st.sampled_from(list(members)), unique=True))
    body = ",".join(f'{gap()}"{key}"{gap()}:{gap()}{draw(members[key])}{gap()}' for key in chosen)
    return f"{{{body}{',' if chosen and trailing_comma and draw(st.booleans()) else ''}{gap()}}}"


def files(trailing_comma, *parents):
    inner = objects({"a": VALUES, "b": VALUES}, trailing_comma)
    return st.tuples(GAPS, objects({"x": VALUES, **dict.fromkeys(parents, inner)}, trailing_comma), GAPS).map("".join)


def set_up_and_undone(roost, product, name, text):
    """The file's bytes while it was set up."""
    lay(user(roost), {name: text})
    before = snapshot(user(roost))
    assert execute(["setup", product]) == 0
    during = snapshot(user(roost))
    assert execute(["setup", product]) == 0
    assert snapshot(user(roost)) == during != before
    assert execute(["setup", product, "--remove"]) == 0
    assert snapshot(user(roost)) == before
    return during[name][1]


@settings(max_examples=15, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(gemini=files(False, "hooks", "mcpServers"), opencode=files(True, "mcp", "permission"))
def test_json_with_comments_comes_back_as_it_was(roost, gemini, opencode):
    set_up_and_undone(roost, "gemini", ".gemini/settings.json", gemini)
    set_up_and_undone(roost, "opencode", ".config/opencode/opencode.json", opencode)


@pytest.mark.parametrize("text", ["", "\n", "{}", '\ufeff{"a": 1}', '{\r\n\t"a": 1\r\n}\r\n'])
def test_plain_json_stays_plain(roost, text):
    during = set_up_and_undone(roost, "claude", ".claude/settings.json", text)
    assert json.loads(during)["permissions"] == {"allow": ["mcp__roost"]}
    assert during.count(b"\r") == (during.count(b"\n") if "\r" in text else 0)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only this",
        "\ufeffa = 1\r\n\r\n",
        "[mcp_servers]\n",
        "mcp_servers = {}\n",
        "mcp_servers = { a = { command = 'x' } } # inline\n",
        "mcp_servers.a.command = 'x'\n[b]\n",
        "[mcp_servers.a]\nx = 1\n[b]\n[mcp_servers.c]\nx = 1\n# last\n",
    ],
)
def test_toml_comes_back_as_it_was(roost, text):
    during = set_up_and_undone(roost, "codex", ".codex/config.toml", text)
    assert tomllib.loads(during.decode("utf-8-sig"))["mcp_servers"]["roost"]["tool_timeout_sec"] == 600
