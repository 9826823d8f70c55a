from checkouts import edit, repository

BUILDS = {
    "make -j8": True,
    "cd sub && ./gradlew test": True,
    "cargo +nightly --locked build": True,
    "CI=1 timeout 60 npm run test:unit": True,
    "uv run python -m pytest -q | tail": True,
    "bash -c 'go test ./...'": True,
    "echo $(make)": True,
    "roost run other -- make": True,
    "roost --json run other -- make": True,
    "roost run cpu -- true && make": True,
    "echo 'unclosed": True,
    "roost run cpu -- make": False,
    "roost --as me run other,cpu -- sh -c 'make && make test'": False,
    "make --version": False,
    "cargo fmt": False,
    "npm view test": False,
    "echo make": False,
    "which pytest": False,
    "git commit -m 'make test'": False,
}
READS = (
    "ls -la | grep x | wc -l",
    "git -C . log -3; git status 2>/dev/null",
    "sed -n 1,5p a.py",
    "find . -name a -o -name b",
    "rg -o word",
    "command -v make",
    "env | sort",
    "date -Iseconds",
)
WRITES = (
    "ls > out",
    "sed -i s/a/b/ a.py",
    "find . -delete",
    "find . -exec rm {} +",
    "sort -oout in",
    "git diff --output=x",
    "git commit",
    "cat $(touch x)",
    "env touch x",
    "sh script.sh",
    "$PROGRAM",
)


def test_the_build_preset_gates_the_lines_that_build(roost):
    repository(roost, "a.py")
    me = roost.connect("me", settings={"resources.cpu.commands": '["build"]'})
    assert {line: me.check_files(command=line).resources == ["cpu"] for line in BUILDS} == BUILDS


def test_a_strict_gate_takes_every_line_that_may_write_even_in_the_passive_tier(roost):
    repository(roost, "a.py")
    strict = roost.connect("strict", settings={"resources.all.commands": '["strict"]', "sessions.awareness": "passive"})
    assert [line for line in READS + WRITES if strict.check_files(command=line).resources == ["all"]] == list(WRITES)


def test_a_line_needs_each_resource_whose_patterns_it_matches(roost):
    own = roost.connect(
        "own", settings={"resources.db.commands": '["psql", "rake db:*"]', "resources.ci.commands": '["rake"]'}
    )
    expected = {"sudo -u pg psql app": ["db"], "rake db:migrate": ["ci", "db"], "rake lint": ["ci"], "psqlx": []}
    assert {line: own.check_files(command=line).resources for line in expected} == expected


def test_a_line_needs_its_resources_whatever_the_verdict(roost):
    repository(roost, "a.py")
    me = roost.connect("me", settings={"resources.cpu.commands": '["build"]'})
    author = roost.connect("author")
    edit(author, roost.project, "a.py")
    check = me.check_files(command="git stash && make")
    assert (check.verdict, check.resources) == ("ask", ["cpu"])


def test_the_python_client_takes_a_gates_patterns_as_a_list(roost):
    me = roost.connect("me", settings={"resources.cpu.commands": ["build"]})
    assert me.check_files(command="make").resources == ["cpu"]
