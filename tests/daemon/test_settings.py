import json

import pytest

from roost.peers import RoostError

SCOPE = "sessions.communication.scope"
FILES = {
    "config.toml": '[sessions.communication]\nscope = "machine"\nidleBehavior = "notify"\n[teams]\nmax_depth = 3\n',
    "config.yaml": "sessions:\n  communication:\n    scope: machine\n    idle_behavior: notify\nteams.maxDepth: 3\n",
    "config.yml": "sessions: {communication: {scope: machine, idle_behavior: notify}}\nteams: {max_depth: '3'}\n",
    "config.json": '{"sessions": {"communication": {"scope": "machine", "idleBehavior": "notify"}},\n'
    '"teams": {"maxDepth": 3}}',
}


def changed(client):
    return {setting.key: setting.value for setting in client.settings() if setting.source != "default"}


def test_every_format_and_spelling_reads_alike_however_it_was_saved(roost):
    me = roost.connect("me")
    expected = {SCOPE: "machine", "sessions.communication.idle_behavior": "notify", "teams.max_depth": 3}
    for name, text in FILES.items():
        for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r"), f"\n\n{text.strip()}"):
            (roost.home / name).write_bytes(saved.encode())
            assert changed(me) == expected, saved
            (roost.home / name).unlink()
            assert changed(me) == {}


def test_later_layers_win_and_hold_for_their_connection_alone(roost):
    def max_agents(*options, **env):
        found = roost.json(*options, "config", "get", "maxAgents", env=env)
        return found["value"], found["source"]

    assert max_agents() == (9, "default")
    own, project = roost.home / "config.toml", roost.project / ".roost/config.yaml"
    own.write_text("features.multi_agent_v2.max_concurrent_threads_per_session = 2\n[profiles.big]\nmax_agents = 5\n")
    assert max_agents() == (2, str(own))
    project.parent.mkdir()
    project.write_text("max_agents: 3\n")
    roost.run("trust")

    variables = {"ROOST_MAX_AGENTS": "4", "ROOST_NO_SUCH_KEY": "1"}
    assert max_agents(**variables) == (4, "ROOST_MAX_AGENTS")
    assert max_agents("--profile", "big", **variables) == (5, "profile big")
    assert max_agents("--profile", "big", "--set", "max_agents=6", **variables) == (6, "--set")
    assert max_agents() == (3, str(project))

    (roost.folder / "other.json").write_text('{"teams": {"max_depth": 7}}')
    assert roost.json("config", "get", "teams.max_depth", env={"ROOST_CONFIG": "../other.json"})["value"] == 7


def test_a_mistake_names_its_source_its_key_and_the_nearest_valid_word(roost):
    mistakes = [
        ("toml", "max_agent = 3", ["'max_agent'", "nearest valid one is max_agents"]),
        ("yaml", "session:\n  communication:\n    scope: machine", [f"nearest valid one is {SCOPE}"]),
        ("yaml", "scope: machine", [f"nearest valid one is {SCOPE}"]),
        ("yaml", f"{SCOPE}: machin", [SCOPE, "Did you mean machine?"]),
        ("toml", "max_agents = 65", ["max_agents", "64"]),
        ("toml", "max_agents = true", ["max_agents", "number"]),
        ("toml", "max_agents = 3\nmaxAgents = 4", ["max_agents is set twice"]),
        ("json", '{"max_agents": 3, "max_agents": 4}', ["'max_agents' is given twice"]),
        ("yaml", "teams:\n\tmax_depth: 3", ["line 2", "\\tmax_depth"]),
        ("yaml", "[" * 100_000, ["nest"]),
        ("json", '{"max_agents": 3,\n}', ["trailing comma"]),
        ("toml", "max_agents =\xa03", ["line 1 has a no-break space"]),
        ("toml", "permissions.deny = ['rm\xa0*']", ["no-break space"]),
        ("toml", "# caf\udce9", ["line 1 is not UTF-8"]),
        ("json", " " * (1 << 20) + "{}", ["over 1 MiB"]),
    ]
    for number, (suffix, text, said) in enumerate(mistakes):
        file = roost.folder / f"{number}.{suffix}"
        file.write_bytes(text.encode(errors="surrogateescape"))
        error = roost.error("config", "list", env={"ROOST_CONFIG": str(file)})
        assert error["code"] == "INVALID_CONFIG"
        assert [words for words in (str(file), *said) if words not in error["message"]] == [], error


def test_a_mistake_in_an_override_names_that_override(roost):
    assert "--set: unknown key" in roost.error("--set", "max_agent=3", "goals")["message"]
    assert "ROOST_MAX_AGENTS: max_agents" in roost.error("goals", env={"ROOST_MAX_AGENTS": "many"})["message"]
    with pytest.raises(RoostError, match="no profile 'nope'"):
        roost.connect(profile="nope")


def test_a_broken_edit_leaves_the_last_good_settings_and_a_notice_until_it_is_mended(roost):
    me, file = roost.connect("me"), roost.home / "config.toml"
    for value in (3, 4, 5):
        file.write_text(f"max_agents = {value}")
        assert me.setting("max_agents").value == value

    file.write_text("max_agents = ")
    done = roost.run("config", "get", "max_agents")
    assert (done.stdout, str(file) in done.stderr, "last good settings" in done.stderr) == ("5\n", True, True)
    (notice,) = roost.json("notices")
    assert (notice["kind"], str(file) in notice["text"]) == ("config", True)

    roost.run("notices", "ack", notice["id"])
    assert roost.json("notices") == []
    file.write_text("max_agents = 99")
    assert len(roost.json("notices")) == 1
    roost.run("config", "set", "max_agents", "6")
    assert (roost.json("notices"), me.setting("max_agents").value) == ([], 6)


def test_set_changes_one_value_and_keeps_comments_spelling_and_line_ends(roost):
    edits = [
        ("toml", "# mine\nmaxAgents = 3 # why\n\n[teams] # t\nmax_depth = 1\n"),
        ("toml", "\ufeff# mine\r\n[features.multi_agent_v2]\r\nmax_concurrent_threads_per_session = 3\r\n"),
        ("yaml", "---\n# mine\nmax_agents: 3  # why\nteams:\n    max_depth: 1\nprovider: 'quoted'\n"),
        ("json", '{\n\t"provider": "é",\n\t"maxAgents": 3\n}\n'),
    ]
    for number, (suffix, text) in enumerate(edits):
        file, env = roost.folder / f"{number}.{suffix}", {"ROOST_CONFIG": str(roost.folder / f"{number}.{suffix}")}
        file.write_bytes(text.encode())
        roost.run("config", "set", "max_agents", "7", env=env)
        assert file.read_bytes().decode() == text.replace("3", "7")

        roost.run("config", "set", SCOPE, "workspace", env=env)
        roost.run("config", "unset", "max_agents", env=env)
        found = {setting["key"]: setting["value"] for setting in roost.json("config", "list", env=env)}
        assert (found[SCOPE], found["max_agents"]) == ("workspace", 9)


def test_set_writes_through_a_link_and_a_bad_value_changes_nothing(roost):
    roost.run("daemon", "start")
    real = roost.folder / "dotfiles.yaml"
    real.write_text("# only a comment\n")
    real.chmod(0o640)
    (roost.home / "config.yaml").symlink_to(real)

    roost.run("config", "set", "sessions.communication.alias", "no")
    written = real.read_text()
    for key, value in (("max_agents", "-1"), ("max_agent", "3"), ("sessions", "x")):
        assert roost.error("config", "set", key, value)["code"] == "INVALID_CONFIG"

    assert (real.read_text(), real.stat().st_mode & 0o777) == (written, 0o640)
    assert written.startswith("# only a comment\n")
    assert roost.connect().name == "no"


def test_a_repositorys_settings_wait_for_trust_in_that_very_content(roost):
    file = roost.project / ".roost/config.json"
    file.parent.mkdir()

    def in_force():
        done = roost.run("config", "get", "max_agents")
        return int(done.stdout), "roost trust" in done.stderr

    file.write_text(json.dumps({"max_agents": 3}))
    assert in_force() == (9, True)
    roost.run("config", "set", "--project", "teams.max_depth", "4")
    assert in_force() == (9, True)
    assert "max_agents = 3" in roost.run("trust").stdout
    assert (in_force(), roost.json("notices")) == ((3, False), [])

    roost.run("config", "set", "--project", "max_agents", "4")
    roost.run("daemon", "restart")
    assert in_force() == (4, False)
    file.write_text(json.dumps({"max_agents": 5, "teams": {"max_machine_threads": 500}}))
    assert in_force() == (9, True)

    roost.run("trust")
    limit = roost.run("config", "get", "teams.max_machine_threads")
    assert (in_force()[0], limit.stdout, "is ignored" in limit.stderr) == (5, "64\n", True)
    assert roost.error("config", "set", "--project", "teams.max_machine_threads", "1")["code"] == "INVALID_CONFIG"
    roost.run("trust", "--revoke")
    assert in_force() == (9, True)
