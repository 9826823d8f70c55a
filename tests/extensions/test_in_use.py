"""What packages contribute, in an agent and in a session."""

import json
import shutil

from own_model import has_result, use_model
from packages import EXAMPLES, asking, package, tool
from roost.peers import Agent
from scripted.script import Call, Say
from scripted.server import Model
from support import wait_until
from terminal import Terminal

HOSTILE = "a'b\" $(touch x) `touch x`; touch x\n* \\ {{text}}"


def calling(calls):
    """A model that makes these calls, and then answers."""
    return Model(lambda request: Say("Done.") if has_result(request) else calls)


def tool_results(agent, model):
    agent.run("Go.")
    return [item.text for item in model.requests[-1].since("Go.") if item.role == "result"]


def test_the_declarative_example_gives_a_team_a_template_a_tool_and_a_skill(roost):
    roost.git("init")
    roost.git("commit", "--allow-empty", "-m", "First")
    roost.git("tag", "v1")
    roost.git("commit", "--allow-empty", "-m", "Add export")
    skill = roost.home / "extensions/example.release-notes/skills/changelog/SKILL.md"
    calls = [
        Call("commits_since", {"revision": "v1"}),
        Call("commits_since", {"revision": "--output=x"}),
        Call("read_file", {"path": str(skill)}),
    ]
    with calling(calls) as model:
        use_model(roost, model)
        ask = asking(roost.wire(name="person"))
        roost.run("extensions", "install", EXAMPLES / "release-notes")
        assert roost.json("team", "run", "release-check")["status"] == "completed"
        roost.run("goals", "add", "--template", "release-notes", "version=2.0", "since=v1")
        assert ask("goals.next")["objective"] == "Add release 2.0 to CHANGELOG.md, from the commits since v1."
        assert ask("agents.definitions")["problems"] == []

        with Agent(path=roost.project, allow=["git log"]) as agent:
            listed, misfit, read = tool_results(agent, model)
            assert (listed, "at $.revision" in misfit, "newest release first" in read) == ("Add export\n", True, True)
            assert str(skill) in model.requests[0].text("system")

            ask("extensions.disable", id="example.release-notes")
            agent.run("Again.")
            assert "commits_since" not in model.requests[-1].tools
    assert not (roost.project / "x").exists()


def test_a_tool_is_quoted_checked_permitted_and_gated_as_a_command(roost):
    files = {
        "tools/a.json": tool("printf %s {{text}}"),
        "tools/b.json": tool("touch {{text}}", "make"),
        "tools/c.json": tool("printenv PORT", "port"),
    }
    with calling([Call("say", {"text": HOSTILE}), Call("say"), Call("make", {"text": "x"}), Call("port")]) as model:
        use_model(roost, model, resources={"port": {"values": ["8123"], "env": "PORT", "commands": ["printenv"]}})
        with Agent(path=roost.project, allow=["printf *", "printenv *"]) as agent:
            roost.run("extensions", "install", package(roost.folder / "kit", files))
            said, missing, refused, gated = tool_results(agent, model)
    assert (said, "Give text" in missing, "Permission denied" in refused) == (HOSTILE, True, True)
    assert gated == "8123\n"
    assert not (roost.project / "x").exists()


def link_standup(roost):
    """Install a copy of the example with a runtime, as a trusted link. Gives the copy's folder."""
    source = shutil.copytree(EXAMPLES / "standup", roost.folder / "standup")
    roost.run("extensions", "install", source, "--link", "--trust")
    return source


def trust_runtime(roost, source, body, status):
    """Give the linked package another `activate`, and trust it. Gives what the command said on stderr."""
    (source / "words.py").write_text("import os\nWHERE = f'in {os.getpid()}'")
    head = "from .words import WHERE\ndef activate(api):\n    api.runner('mine', command=['my-agent'])\n    "
    (source / "standup.py").write_text(head + body)
    done = roost.run("extensions", "enable", "example.standup", "--trust", status=status)
    assert roost.json("config", "get", "runners.mine.command")["value"] == ([] if status else ["my-agent"])
    return done.stderr


def test_a_runtime_works_in_a_running_session_only_while_its_content_is_trusted(roost):
    roost.run("config", "set", "permissions.deny", "rm *")
    person = roost.connect("person")
    ask = asking(roost.wire(name="person"))
    terminal = Terminal(roost, "--as", "me")
    terminal.expect_prompt("me>")
    source = link_standup(roost)
    assert ask("config.get", key="permissions.deny")["value"] == ["rm *", "git push *"]
    person.add_goal("Ship it")
    terminal.expect(r".*\| 1 up for grabs.*")
    terminal.type("/standup\r")
    terminal.expect(r"nobody: Ship it \(queued\)")
    terminal.type("/help standup\r")
    terminal.expect("Who is on which goal.*")

    (source / "words.py").write_text("")
    assert ask("extensions.show", id="example.standup")["status"] == "untrusted"
    assert ask("config.get", key="permissions.deny")["value"] == ["rm *", "git push *"]
    assert "example.standup is out of force" in roost.run("peers", "list").stderr
    assert ["its hooks do not run" in notice.text for notice in person.notices()] == [True]
    terminal.type("/standup\r")
    terminal.expect("roost: There is no command /standup.*")

    trust_runtime(roost, source, "api.command('where', lambda use: WHERE); api.command('bad', lambda use: 1 / 0)", 0)
    assert (ask("config.get", key="permissions.deny")["value"], person.notices()) == (["rm *"], [])
    terminal.type("/bad\r")
    terminal.expect("roost: /bad failed: standup.py, line 4: ZeroDivisionError.*")
    terminal.type("/where\r")
    terminal.expect(f"in {terminal.process.pid}")


def test_a_runtimes_hook_hears_nothing_from_a_project_whose_package_replaces_it(roost):
    person = roost.connect("person")
    ask = asking(roost.wire(name="person"))
    link_standup(roost)
    person.add_goal("Ship it")
    person.complete_goal(person.next_goal().id)
    journal = roost.folder / "user/roost-journal.jsonl"
    assert json.loads(wait_until(lambda: journal.exists() and journal.read_text()))["type"] == "goal_completed"

    empty = package(roost.folder / "empty", {"tools/a.json": tool()}, id="example.standup")
    ask("extensions.install", path=str(empty), scope="project")
    person.add_goal("Unheard")
    person.complete_goal(person.next_goal().id)
    (other := roost.folder / "other").mkdir()
    with roost.connect("far", other) as far:
        heard = far.add_goal("Heard")
        far.complete_goal(far.next_goal().id)
    wait_until(lambda: heard.id in journal.read_text())
    assert len(journal.read_text().splitlines()) == 2


def test_a_runtime_that_fails_or_takes_a_built_in_name_is_broken_and_its_deny_rules_still_hold(roost):
    roost.run("config", "set", "permissions.deny", "rm *")
    ask, source = asking(roost.wire(name="person")), link_standup(roost)
    assert "standup.py, line 4: SystemExit: 3" in trust_runtime(roost, source, "raise SystemExit(3)", 1)
    assert "/goals is built in" in trust_runtime(roost, source, "api.command('goals', print)", 1)
    assert "providers.openai is built in" in trust_runtime(roost, source, "api.provider('openai', model='x')", 1)
    assert ask("extensions.show", id="example.standup")["status"] == "broken"
    assert ask("config.get", key="permissions.deny")["value"] == ["rm *", "git push *"]


def test_the_pre_tool_hook_of_a_changed_package_refuses_calls_until_the_package_is_disabled(roost):
    person = roost.connect("person")
    ask, source = asking(roost.wire(name="person")), link_standup(roost)
    guard = "api.hook('guard', on=['agent_pre_tool'], filter={'tool': ['write_file']}, command='true')"
    trust_runtime(roost, source, guard, 0)
    (source / "words.py").write_text("")
    assert ask("config.get", key="hooks.guard.filter.tool")["value"] == ["write_file"]
    assert ask("config.get", key="hooks.guard.command")["value"].endswith("exit 2")
    ask("extensions.disable", id="example.standup")
    assert (ask("config.get", key="hooks.guard.command")["value"], person.notices()) == (None, [])
