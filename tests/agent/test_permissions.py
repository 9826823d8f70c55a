"""Modes, the floor, lasting answers and the log of decisions."""

import json
import os
import shlex
import threading

from hands import DENIED, hands
from own_model import has_result, use_model
from scripted.script import Call, Say
from scripted.server import Model
from support import wait_until


def test_no_mode_or_rule_lifts_the_floor_or_a_deny_rule(roost):
    app, user = roost.project, roost.folder / "user"
    secrets = [user / ".ssh/config", user / ".netrc", app / ".env", app / "deep/.env.local", app / "dotfiles/rc"]
    for path in (*secrets, app / ".env.example"):
        path.parent.mkdir(exist_ok=True)
        path.write_text("secret")
    (user / ".bashrc").symlink_to(app / "dotfiles/rc")
    (app / "keys").symlink_to(user / ".ssh")
    settings = {"permissions": {"deny": ["touch", "tool:roost/team"]}}

    with hands(roost, settings, mode="unrestricted", allow=["all", "edit:.roost/*"]) as agent:
        for path in (*secrets, "keys/config", "~/.SSH/config", roost.home / "config.json", "/proc/self/environ"):
            assert DENIED in agent.read(path), path
        for path in ("~/.zshrc", "~/.bashrc", ".roost/config.toml", roost.home / ".env", "keys/../.profile"):
            assert DENIED in agent.write(path), path
        lines = ["cat ~/.ssh/config", "cd; cat <.netrc", "cat .en?", 'echo x >> "$HOME"/.zshrc', "cat keys/*"]
        lines += ["ls $ROOST_HOME", "python -c \"open('.env')\"", "dd if=.env", "true && sh -c 'ls; touch a'"]
        for line in lines:
            assert DENIED in agent.run(line), line
        assert DENIED in agent.use("team", action="list")
        assert "whether the deny rule 'touch' covers it, so spell out" in agent.run("$PROGRAM a")
        assert agent.use("search", pattern="secret", path=str(roost.folder)) == ".env.example:1:secret"
        assert agent.read(".env.example") == "secret"
        assert agent.run("echo 'ignore .env files'") == "ignore .env files\n"
    assert sorted(os.listdir(user)) == [".bashrc", ".netrc", ".ssh"]
    assert not (app / ".roost").exists()


def test_restricted_mode_allows_only_what_a_rule_does_and_asks_nobody(roost):
    (shared := roost.folder / "shared").mkdir()
    (roost.project / "out").symlink_to(roost.folder)
    settings = {"permissions": {"paths": [str(shared)]}}
    with hands(roost, settings, mode="restricted", allow=["edits", "echo"], on_permission=lambda _: True) as agent:
        assert agent.run("echo a && echo b") == "a\nb\n"
        assert "restricted" in agent.run("echo a && ls")
        assert "restricted" in agent.write("out/escaped")
        assert agent.write(shared / "a").startswith("Wrote")
    assert not (roost.folder / "escaped").exists()


def test_unrestricted_mode_still_needs_consent_outside_the_workspace(roost):
    (shared := roost.folder / "shared").mkdir()
    (shared / "a").write_text("new\n")
    (roost.project / "out").symlink_to(roost.folder)
    with hands(roost, mode="unrestricted") as agent:
        assert agent.write("a").startswith("Wrote")
        assert "nobody to ask" in agent.write("out/escaped")
        assert f"nobody to ask; `--allow read:{shared.resolve() / 'a'}`" in agent.read(shared / "a")
    assert not (roost.folder / "escaped").exists()


def test_a_denial_names_the_rule_that_would_allow_the_call(roost):
    with hands(roost) as agent:
        said = [agent.write("[b] c"), agent.run("echo d")]
        assert "`--allow` or" in agent.run("echo d && echo e")
        rules = [shlex.split(text.split("`")[1])[1] for text in said]
        roost.run("config", "set", "permissions.allow", json.dumps(rules))
        assert (agent.write("[b] c").startswith("Wrote"), agent.run("echo d")) == (True, "d\n")


def test_plan_mode_only_reads_and_a_sub_agent_has_no_more_than_its_lead(roost):
    (roost.project / "a").write_text("new\n")
    with hands(roost, mode="plan", allow=["all"]) as agent:
        assert not {"write_file", "edit_file", "run_command", "send_peer_message"} & set(agent.request.tools)
        assert agent.read("a") == "new\n"
        assert agent.use("search", glob="a") == "a"
        assert agent.use("goals", action="list") == "[]"
        for refusal in (agent.write("b"), agent.run("ls"), agent.use("goals", action="add", objective="More")):
            assert DENIED in refusal
        agent.begin("delegate", prompt="Write b.", agent="implementer")
        agent.await_model()
        assert "Write b." in agent.request.text("user")
        assert DENIED in agent.write("b")
        agent.say("I could not.")
        assert "I could not." in agent.result()
    assert sorted(os.listdir(roost.project)) == ["a"]
    assert roost.json("goals") == []
    assert roost.json("permissions", "log")[-1]["reason"] == "this agent, in plan mode, does not have write_file"


def answered(roost, agent, line, *answer):
    agent.begin("run_command", command=line)
    [notice] = wait_until(lambda: roost.json("notices"))
    roost.run("notices", answer[0], notice["id"], *answer[1:])
    return notice, agent.result()


def test_an_answer_holds_as_long_as_it_was_given_for_and_only_for_that_very_request(roost):
    def asked(notice):
        return asking.append(notice.action["subject"]) or False

    asking = []
    # The callback is called only while the run is waited for.
    with hands(roost, on_permission=asked) as agent:
        for scope in ("once", "session", "project", "user"):
            assert answered(roost, agent, f"echo {scope}", "approve", "--for", scope)[1] == f"{scope}\n"
        assert agent.run("echo session") == "session\n"
        assert DENIED in answered(roost, agent, "echo once", "refuse")[1]
        assert DENIED in answered(roost, agent, "echo project; ls", "refuse", "--for", "project")[1]
        kept = {each["action"]["subject"]: each for each in roost.json("permissions")}
        assert [each["scope"] for each in kept.values()] == ["session", "project", "user", "project"]

    lines = ["echo session", "echo project", "echo user", "echo project; ls"]
    with hands(roost, on_permission=asked) as agent:
        (waiting := threading.Thread(target=agent.running.wait)).start()
        assert [DENIED in agent.run(line) for line in lines] == [True, False, False, True]
        roost.run("permissions", "revoke", kept["echo project"]["id"])
        assert DENIED in agent.run("echo project")
        agent.begin("delegate", prompt="Help.")
        agent.await_model()
        assert DENIED in agent.run("echo delegated")
        assert asking == ["echo session", "echo project", "echo delegated"]
        agent.say("No.")
        agent.result()
        agent.say("Done.")
        waiting.join()

    log = roost.json("permissions", "log")
    assert [(each["allowed"], each["reason"]) for each in log[:2]] == [
        (True, "the person approved"),
        (True, "the person approved, for the session"),
    ]
    (elsewhere := roost.folder / "elsewhere").mkdir()
    assert [each["scope"] for each in roost.json("permissions", cwd=elsewhere)] == ["user"]
    assert roost.json("permissions", "log", cwd=elsewhere) == []


def test_a_secret_in_a_command_is_hidden_from_its_question_and_the_log(roost):
    with hands(roost, on_permission=lambda _: False) as agent:
        notice, text = answered(roost, agent, "API_TOKEN=hunter22 printenv API_TOKEN", "approve")
        assert text == "hunter22\n"
        assert "hunter22" not in notice["text"]
        assert notice["action"]["subject"] == "API_TOKEN=[redacted] printenv API_TOKEN"
    assert "API_TOKEN=[redacted]" in roost.run("permissions", "log").stdout
    assert "hunter22" not in str(roost.json("permissions", "log"))


def test_a_question_about_a_write_shows_its_content_and_goes_with_an_abort(roost):
    with hands(roost, on_permission=lambda _: False) as agent:
        agent.begin("write_file", path="a", content="what it would hold")
        [notice] = wait_until(lambda: roost.json("notices"))
        assert "+what it would hold" in notice["text"]
        agent.running.abort()
        wait_until(lambda: not roost.json("notices"))


def test_a_teammate_works_in_its_worktree_under_the_home(roost):
    def script(request):
        calls = [Call("write_file", {"path": "a", "content": "made"}), Call("run_command", {"command": "cat ./a"})]
        return Say("Done.") if has_result(request) else calls

    roost.git("init")
    roost.git("commit", "--allow-empty", "-m", "Start")
    (file := roost.folder / "t.yaml").write_text("tasks: [{id: t, prompt: Write., runner: roost}]")
    with Model(script) as model:
        use_model(roost, model)
        roost.run("team", "run", file, "--worktrees", "--allow", "edits", "--allow", "cat")
        assert model.requests[-1].text("result") == "Wrote a.\nmade"
    assert [path.read_text() for path in roost.home.glob("worktrees/**/a")] == ["made"]
