import json

from hypothesis import given, settings
from hypothesis import strategies as st

LINES = {
    "/peers send builder it's \"fine\", isn't it": ("it's \"fine\", isn't it", None),
    ":builder  two  spaces $(stay) `put` \\n": ("two  spaces $(stay) `put` \\n", None),
    "/message builder hello": ("hello", None),
    "/peers send --topic 'a b' builder before the name": ("before the name", "a b"),
    ":builder --topic=ci before the text": ("before the text", "ci"),
    ':builder don\'t wait --topic "at the end" --ttl 1h': ("don't wait", "at the end"),
    ":builder use --topic x in the middle": ("use --topic x in the middle", None),
    ":builder run it with --force": ("run it with --force", None),
    ":builder -rf is a flag": ("-rf is a flag", None),
    ":builder ends with --topic": ("ends with --topic", None),
    ":builder try --help": ("try --help", None),
    ":builder try git add --all": ("try git add --all", None),
    ":builder --all hands": ("--all hands", None),
    "roost peers send builder as a notice spells it": ("as a notice spells it", None),
    ":builder -- --topic literal": ("--topic literal", None),
    ":builder git checkout -- file --topic x": ("git checkout -- file --topic x", None),
    ":builder 'quoted' --topic it's": ("'quoted' --topic it's", None),
}


def test_free_text_is_taken_as_typed_and_only_the_commands_own_options_are_parsed(roost):
    builder = roost.connect("builder")
    done = roost.run("--as", "me", input="\n".join(LINES))

    assert [(message.text, message.topic) for message in builder.inbox()] == list(LINES.values())
    assert {message.sender for message in builder.inbox()} == {"me"}
    assert "\"don't wait\", topic 'at the end'" in done.stdout


def test_any_line_arrives_unchanged_after_two_dashes(roost):
    builder = roost.connect("builder")
    pieces = st.sampled_from(["'", '"', "\\", " ", "--", "--topic", "--json", "-h", "x", "é", "\t", "#", "$A"])
    lines = st.lists(pieces, min_size=1).map(lambda parts: "".join(parts).strip()).filter(bool)

    @settings(derandomize=True, database=None, deadline=None, max_examples=8)
    @given(st.lists(lines, min_size=20, max_size=20))
    def check(texts):
        roost.run("--as", "me", input="".join(f":builder -- {text}\n" for text in texts))
        assert [builder.receive(0).text for _ in texts] == texts

    check()


def test_a_script_runs_every_line_and_fails_if_one_did(roost):
    script = "\ufeff# a comment\r\n/goal add Don't stop\r\n:nobody hi\r\nplain text\r\n/nope\r\n/goals --json\r\n"
    done = roost.run(input=script, status=1)

    assert [goal["objective"] for goal in json.loads(done.stdout.splitlines()[-1])] == ["Don't stop"]
    for complaint in ("There is no peer 'nobody'", "Commands start with /", "There is no command /nope"):
        assert complaint in done.stderr
    assert roost.run(input="/goals\n/quit\n:nobody hi\n").stdout.startswith("ID")


def test_a_script_leaves_mail_unread_and_its_name_free(roost):
    roost.run("--as", "builder", "peers", "whoami")
    roost.run("peers", "send", "builder", "keep me")

    assert roost.run("--as", "builder", input="").stdout == ""
    builder = roost.json("--as", "builder", "peers", "whoami")
    assert (builder["unread"], builder["online"]) == (1, False)
    assert "Offline with unread mail: builder (1)" in roost.run(input="").stderr


def test_bare_commands_show_an_example_when_there_is_nothing_to_show(roost):
    shown = roost.run(input="/goals\n/team\n/agents\n/help\n/help goals add\n").stdout

    for example in ("`/goals add Fix", "`/team run team.yaml`", "`/goals work`", "/notices", "--front"):
        assert example in shown
    assert "roost peers send builder hello" in roost.run("peers").stdout
