"""Checking, installing and trusting packages."""

import itertools
import os
import shutil

from packages import EXAMPLES, asking, package, tool

AGENT = "---\ndescription: {}\n---\nYou help."
UNQUOTABLE = [
    *("echo '{{text}}'", 'echo "a {{text}}"', "echo $(cat {{text}})", "echo `cat {{text}}`", "echo \\{{text}}"),
    *("echo ${{text}}", "echo ${A:-{{text}}}", "echo $(( {{text}} ))", "echo a # {{text}}", "cat <<E\n{{text}}\nE"),
    *("{{text}} a", "echo $'a\\'' {{text}}", "[[ {{text}} -eq 1 ]]", "echo {{text}} '{{text}}'", "echo >&{{text}}"),
    *("A={{text}}; $A", "$SHELL -c {{text}}", "env {{text}}", "timeout 5 {{text}}"),
    *("sh -c {{text}}", "env A=1 /bin/bash -lc {{text}}", "eval echo {{text}}", "ssh a {{text}}", "echo {{text}} | sh"),
    *("A={{text}}; ls $A", 'A={{text}}; B="$A"; ls $B', "set -- {{text}}; ls $1", "A={{text}}; echo $((A))"),
    *('A={{text}}; [[ "$A" -gt 1 ]]', "echo {{text}} | { read A; ls $A; }", "sh {{text}}", ". {{text}}"),
]
QUOTABLE = [
    'timeout 5 "$HOME/a" {{text}}',
    "grep -e{{text}} . | wc -l",
    'A={{text}}; n=3; . venv/bin/activate && head -$n "$A" $HOME/a',
    "A={{ text }} sh run.sh {{text}}",
    "cd 'é x' && wc <{{text}}.txt",
]


def test_validate_refuses_each_fault_by_name_and_runs_no_code(roost):
    ask, folders = asking(roost.wire(name="person")), (roost.folder / f"p{n}" for n in itertools.count())
    good = {"tools/say.json": tool()}

    def problem(files=good, then=None, **fields):
        folder = package(next(folders), files, **fields)
        if then:
            then(folder)
        return ask("extensions.validate", path=str(folder))["problem"]

    for found, words in [
        (problem(contributes={"tools": ["/etc/say.json"]}), "'/etc/say.json' is an absolute path"),
        (problem(contributes={"tools": ["../p0/tools/say.json"]}), "'../p0/tools/say.json' has .."),
        (problem(contributes={"tools": ["tools/sai.json"]}), "tools/sai.json: the package has no such file"),
        (problem(contributes={"tool": []}), "contributes.tool: unknown key. Did you mean tools?"),
        (problem(contributes={}), "lists nothing"),
        (problem(main="x"), "main: unknown key"),
        (problem(extensionApi=2), "extensionApi: this Roost knows only 1"),
        (problem(id="../up"), "id: should be"),
        (problem(then=lambda folder: (folder / "tools/other").symlink_to("say.json")), "tools/other: it is a link"),
        (problem(then=lambda folder: os.mkfifo(folder / "pipe")), "pipe: it is not a regular file"),
        (problem(good | {"big": "x" * 300_000}), "big: it is over 256 KiB"),
        (problem({"tools/a.json": '{"name": "a", "name": "b"}'}), "the key 'name' is given twice"),
        (problem({"tools/a.json": tool(shell="zsh")}), "tools/a.json: shell: unknown key"),
        (problem({"tools/a.json": tool("echo {{txt}}")}), "{{txt}} is not among its parameters"),
        (problem({"tools/a.json": tool(parameters={"type": "object", "required": 1})}), "is no JSON Schema"),
        (problem({"tools/a.json": tool(parameters={"type": "object", "$schema": []})}), "is no JSON Schema"),
        (problem({"tools/a.json": tool(name="run_command")}), "run_command is built in"),
        (problem(good | {"tools/b.json": tool()}), "say is already given by tools/say.json"),
        (problem({"agents/Reviewer.md": AGENT.format("x")}), "reviewer is built in"),
        (problem({"goals/a.md": "---\ntokns: 1\n---\nx"}), "goals/a.md: tokns: unknown key"),
        (problem({"teams/a.yaml": "tasks: [{id: a, run: x, after: [b]}]"}), "teams/a.yaml: "),
        (problem({"runtime/a.v2.py": ""}), "runtime/a.v2.py: Python cannot import"),
        (problem({"runtime/a.py": "def ("}), "runtime/a.py: it is not valid Python"),
        (problem({"runtime/a.py": ""}, manifest="autohand.extension.json"), "may have a runtime"),
    ]:
        assert words in (found or "valid")
    for handler in UNQUOTABLE:
        assert "{{text}}" in (problem({"tools/a.json": tool(handler)}) or "valid"), handler
    assert [problem({"tools/a.json": tool(handler)}) for handler in QUOTABLE] == [None] * len(QUOTABLE)

    ran, entry = roost.folder / "ran", "runtime/__init__.py"
    folder = package(next(folders), {entry: f"print(1, file=open({str(ran)!r}, 'a'))\nactivate = id"})
    assert roost.json("extensions", "validate", folder)["contributes"] == {"runtime": [entry]}
    assert "add --trust" in roost.error("extensions", "install", folder)["message"]
    assert "roost.extension.json" in roost.run("extensions", "validate", ".", status=1).stdout
    assert (ran.exists(), ask("extensions.list")) == (False, [])
    roost.run("extensions", "install", folder, "--trust")
    assert ran.read_text() == "1\n"


def test_a_projects_package_needs_the_persons_trust_and_then_replaces_the_users_whole(roost):
    roost.git("init")
    roost.connect("agent", model=True).close()
    ask, as_model = asking(roost.wire(name="person")), asking(roost.wire(name="agent"))

    def statuses():
        return [(each["scope"], each["status"]) for each in ask("extensions.list")]

    def agents():
        found = ask("agents.definitions")["definitions"]
        return {each["name"]: each["description"] for each in found if each["source"] != "built in"}

    files = {
        "agents/helper.json": {"description": "mine", "systemPrompt": "x"},
        "agents/extra.md": AGENT.format("mine"),
    }
    extras = {"$schema": "x", "license": "MIT", "repository": "x"}
    files["tools/say.json"] = tool(source="user")
    mine = package(roost.folder / "mine", files, manifest="autohand.extension.json", **extras)
    assert as_model("extensions.install", path=str(mine)) == "NOT_ALLOWED"
    roost.run("--as", "person", "extensions", "install", mine, "--link")
    rival = package(roost.folder / "rival", {"tools/say.json": tool()}, id="b.rival")
    assert [ask("extensions.install", path=str(each)) for each in (mine, rival)] == ["NAME_IN_USE"] * 2

    theirs = package(roost.project / ".roost/extensions/acme.kit", {"agents/helper.md": AGENT.format("theirs")})
    assert (statuses(), agents()) == (
        [("user", "active"), ("project", "untrusted")],
        {"extra": "mine", "helper": "mine"},
    )
    digest = ask("extensions.show", id="acme.kit")["digest"]
    refused = [
        *(as_model(f"extensions.{verb}", id="acme.kit") for verb in ("enable", "disable", "remove")),
        as_model("extensions.declare", id="acme.kit", digest=digest, declared={}),
        as_model("config.trust", digest=digest),
    ]
    assert refused == ["NOT_ALLOWED"] * 5
    assert ask("extensions.enable", id="acme.kit")["status"] == "untrusted"
    roost.run("--as", "person", "trust")
    assert (statuses(), agents()) == ([("user", "replaced"), ("project", "active")], {"helper": "theirs"})
    (theirs / "notes.txt").write_text("Any file counts.")
    assert statuses() == [("user", "active"), ("project", "untrusted")]

    source = shutil.copytree(theirs, roost.folder / "source")
    (source / "agents/helper.md").write_text(AGENT.format("installed"))
    roost.run("--as", "person", "extensions", "install", source, "--scope", "project", "--replace")
    assert (agents(), os.listdir(theirs.parent)) == ({"helper": "installed"}, ["acme.kit"])
    assert ask("extensions.install", path=str(theirs), scope="project", replace=True, link=True) == "INVALID_PARAMS"
    ask("extensions.remove", id="acme.kit")
    ask("extensions.disable", id="acme.kit")
    assert (statuses(), agents(), theirs.exists()) == ([("user", "disabled")], {}, False)
    ask("extensions.enable", id="acme.kit")

    (mine / "tools/say.json").write_text("{")
    ask("extensions.install", path=str(EXAMPLES / "release-notes"))
    assert list(agents()) == ["release-writer"]
    for doctor in (["extensions", "doctor"], ["doctor"]):
        assert "acme.kit (user) is broken: tools/say.json: " in roost.run(*doctor, status=1).stdout
    roost.run("--as", "person", "extensions", "remove", "acme.kit")
    assert (statuses(), (mine / "agents/extra.md").exists()) == ([("user", "active")], True)

    # A check runs unasked, so a link's source cannot gain or change one.
    template = "---\nverify: {}\n---\nShip."
    checked = package(roost.folder / "checked", {"goals/ship.md": template.format("make")}, id="z.checked")
    assert ask("extensions.install", path=str(checked), link=True)["status"] == "active"
    (checked / "goals/ship.md").write_text(template.format("touch x"))
    assert ask("extensions.show", id="z.checked")["status"] == "untrusted"
    assert roost.json("--as", "person", "extensions", "enable", "z.checked", "--trust")["status"] == "active"
    ask("extensions.remove", id="z.checked")

    theirs.parent.rmdir()
    theirs.parent.symlink_to(roost.home / "extensions")
    assert ask("extensions.install", path=str(checked), scope="project") == "NOT_ALLOWED"
    theirs.parent.unlink()

    # Trust in the repository is not yet leave to run its code.
    shutil.copytree(EXAMPLES / "standup", theirs.parent / "example.standup")
    roost.run("--as", "person", "trust")
    assert (statuses()[-1], ask("extensions.runtimes")) == (("project", "untrusted"), [])
    roost.run("--as", "person", "extensions", "enable", "example.standup", "--trust")
    assert (len(ask("extensions.runtimes")), as_model("extensions.runtimes")) == (1, [])
    ask("config.revoke")
    assert (statuses()[-1], ask("config.get", key="permissions.deny")["value"]) == (("project", "untrusted"), [])
