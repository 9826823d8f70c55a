import pytest

from roost.peers import RoostError

FILES = {
    "team.yaml": "x-retry: &retry {retries: 1}\ntasks:\n- {id: 010, run: true}\n"
    "- <<: *retry\n  id: no\n  run: |\n    echo é\n    echo two\n  after: 010\n  timeout: 1m\n",
    "team.toml": '[[tasks]]\nid = "010"\nrun = "true"\n[[tasks]]\nid = "no"\nrun = """\necho é\necho two\n"""\n'
    'after = ["010"]\ntimeout = 60\n',
    "TEAM.JSON": '{"tasks": [{"id": "010", "run": "true"},\n'
    '{"id": "no", "run": "echo é\\necho two", "after": ["010"]}]}',
}


def test_every_format_runs_alike_however_it_was_saved(roost):
    me = roost.connect("lead")
    for name, text in FILES.items():
        (roost.project / name).write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
        tasks = me.wait_team(me.run_team(name)).tasks
        assert [(task.id, task.status, task.after, task.output) for task in tasks] == [
            ("010", "completed", [], ""),
            ("no", "completed", ["010"], "é\ntwo\n"),
        ]


def test_a_bad_file_is_refused_with_its_cause_before_anything_runs(roost):
    me, good = roost.connect("lead"), "{id: ok, run: touch ran}"
    for tasks, cause in [
        ("{id: a, run: x, after: b}, {id: b, run: x, after: a}", "cycle: . after . after ."),
        ("{id: a, run: x, after: a}", "cycle: a after a"),
        ("{id: lint, run: x}, {id: b, run: x, after: [lnit]}", "after 'lnit', but no task .*Did you mean lint"),
        ("{id: ok, run: x}", "two tasks have the id 'ok'"),
        ("{id: a, run: x, afer: [ok]}", "task 'a', afer: unknown key. Did you mean after"),
        ("{id: a, cmd: x, needs: b}", "cmd: unknown key. task 'a', needs: unknown key. Valid: id, run"),
        ("{id: a}", "task 'a': a task needs `run` or `prompt`"),
        ("{id: a, run: x, timeout: soon}", "'soon' is not a duration"),
        ("{id: a, run: x, run: y}", "'run' is given twice"),
        ("{id: a, run: ! grep TODO notes}", "starts with ! must be in quotes"),
        ("{id: a, run: [", "not valid YAML.*line"),
    ]:
        (roost.project / "team.yaml").write_text(f"tasks: [{good}, {tasks}]")
        with pytest.raises(RoostError, match=f"team.yaml: .*{cause}"):
            me.run_team("team.yaml")

    assert "Cannot read gone.yaml" in roost.error("team", "run", "gone.yaml")["message"]
    assert (me.teams(), (roost.project / "ran").exists()) == ([], False)
