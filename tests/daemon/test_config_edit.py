import pytest

SCOPE = "sessions.communication.scope"


@pytest.fixture
def change(roost):
    """Run `config` on a file with some text. Gives the result and the file's text afterwards."""

    def run(name, text, *words, status=0):
        path = roost.folder / name
        path.write_text(text)
        return roost.run("config", *words, status=status, env={"ROOST_CONFIG": str(path)}), path.read_text()

    return run


def test_yaml_comments_survive_above_the_document_and_below_a_value_that_goes(change):
    for before, words, after in [
        ("# top\n---\nmax_agents: 3 # few\n", ("set", "max_agents", 5), "# top\n---\nmax_agents: 5 # few\n"),
        ("# nothing yet", ("set", "max_agents", 5), "# nothing yet\nmax_agents: 5\n"),
        ("max_agents: 3\n# why\nprovider: a\n", ("unset", "max_agents"), "# why\nprovider: a\n"),
        ("# top\nmax_agents: 3\n# end\n", ("unset", "max_agents"), "# top\n# end\n"),
        (
            "fallback_models:\n- a\n# why\nprovider: a\n",
            ("set", "fallback_models", "b,c"),
            "fallback_models:\n- b\n- c\n# why\nprovider: a\n",
        ),
    ]:
        assert change("config.yaml", before, *words)[1] == after


def test_a_new_section_among_dotted_toml_keys_leaves_the_keys_below_it_alone(change):
    before = 'sessions.awareness = "warn"\nprovider = "a"\n'
    after = change("config.toml", before, "set", SCOPE, "machine")[1]
    assert sorted(after.splitlines()) == sorted([*before.splitlines(), f'{SCOPE} = "machine"'])


def test_yaml_that_cannot_be_changed_safely_is_left_as_it_is(change):
    for before in ("profiles:\n  a: &both\n    max_agents: 3\n  b: *both\n", "max_agents:\t3\n"):
        refused, after = change("config.yaml", before, "set", "profiles.b.max_agents", 5, status=1)
        assert "Edit the file by hand" in refused.stderr
        assert after == before


def test_a_capitalised_yaml_boolean_is_no_obstacle_to_setting_another_key(change):
    after = change("config.yaml", "agent:\n  goal_auto_mode: False\n", "set", "max_agents", 5)[1]
    assert after.lower() == "agent:\n  goal_auto_mode: false\nmax_agents: 5\n"
