import pytest

from builds import standing, wait_for_standing, write_settings
from product_processes import killed
from stand_ins import Claude, Codex, Gemini, working
from support import is_alive, read_line, wait_until

GATE = '[resources.build]\ncommands = ["build"]\n'
BUILD = "echo $$; read _"


@pytest.fixture
def me(roost):
    write_settings(roost.home / "config.toml", GATE)
    return roost.connect("me")


def granted(agent, line="make"):
    call = agent.shell(line)
    assert agent.hook(call.before).output == {}
    return call


def queued(me, agent, line="make"):
    """A call, with the `hook` that now waits for its grant."""
    call, ahead = agent.shell(line), standing(me, "build")
    call.hook = agent.begin(call.before)
    wait_for_standing(me, "build", ahead[0], [*ahead[1], agent.name])
    return call


def holder_pid(me):
    return wait_until(lambda: me.resources()[0].holders[0].pid, "the grant to follow a process")


def assert_held_until_killed(me, agent, pid):
    assert holder_pid(me) == pid
    agent.stop()
    agent.prompt()
    assert standing(me, "build") == ([agent.name], [])
    killed(pid)
    wait_for_standing(me, "build", [])


def test_a_gated_command_waits_its_turn_through_a_restart_and_a_denied_one_keeps_its_place(roost, me):
    first, second = working(Claude, roost, "first"), working(Gemini, roost, "second", by_process=True)
    hasty = working(Claude, roost, "hasty")
    building = granted(first)
    assert hasty.run("echo not gated").printed == "not gated\n"
    write_settings(roost.home / "config.toml", f"{GATE}[sessions.communication]\nresource_wait_timeout_ms = 50")
    denied = hasty.hook(hasty.shell("make all").before)
    write_settings(roost.home / "config.toml", GATE)
    assert denied.verdict == "deny"
    assert "held by first" in denied.reason and "keeps its place" in denied.reason
    waiting = queued(me, second)

    roost.kill_daemon()
    assert standing(me, "build") == (["first"], ["second"])
    assert first.execute("roost run build --timeout 20 -- echo nested").output() == "nested\n"
    first.hook(building.after)
    assert second.finish(waiting.hook).output == {}

    cancelled = queued(me, first, "make docs")
    behind = working(Codex, roost, "behind")
    later = queued(me, behind)
    first.relay.cancel(cancelled.hook)
    wait_for_standing(me, "build", ["second"], ["behind"])
    retry = first.shell("make docs")
    retry.hook = first.begin(retry.before)
    wait_for_standing(me, "build", ["second"], ["first", "behind"])
    second.hook(waiting.after)
    assert first.finish(retry.hook).output == {}
    first.hook(retry.after)
    assert behind.finish(later.hook).output == {}

    # The one that was denied asked before all of these.
    waiting = queued(me, second)
    hasty.begin(hasty.shell("make all").before)
    wait_for_standing(me, "build", ["behind"], ["hasty", "second"])
    killed(waiting.hook.pid)
    wait_for_standing(me, "build", ["behind"], ["hasty"])


def test_a_grant_lasts_while_its_build_runs_in_the_background(roost, me):
    agent = working(Claude, roost, "agent")

    call = granted(agent)
    pid = int(read_line(agent.execute(BUILD)))
    agent.hook(agent.payload("PostToolUse-Bash-background", tool_use_id=call.id, tool_input={"command": "make"}))
    assert_held_until_killed(me, agent, pid)

    call = granted(agent, "make &")
    pid = int(agent.execute("sleep 600 > /dev/null & echo $!").output())
    agent.hook(call.after)
    assert_held_until_killed(me, agent, pid)

    call = granted(agent)
    pid = int(read_line(agent.execute(BUILD)))
    agent.prompt("typed while it builds")
    assert_held_until_killed(me, agent, pid)


def test_a_daemon_that_a_build_leaves_behind_holds_no_grant(roost, me):
    agent = working(Claude, roost, "agent")
    start_daemon = """python -IS -c 'import os; os.setsid(); print(os.getpid(), flush=True); os.read(3, 1)'"""
    for line in ("make", "make &"):
        call = granted(agent, line)
        daemon = int(read_line(shell := agent.execute(f"exec 4<&0; {start_daemon} 3<&4 &")))
        shell.wait()
        agent.hook(call.after)
        wait_for_standing(me, "build", [])
        assert is_alive(daemon)


def test_a_grant_lasts_while_gemini_runs_its_build_in_the_background(roost, me):
    gemini = working(Gemini, roost, "gem")
    granted(gemini)
    pid = int(read_line(gemini.execute(BUILD)))
    gemini.hook(gemini.payload("AfterTool-run_shell_command-background", tool_input={"command": "make"}))
    assert_held_until_killed(me, gemini, pid)


def test_a_grant_follows_the_build_of_its_own_codex_terminal(roost, me):
    # Codex says nothing of a command that outlasts its wait, and its one process runs other terminals' commands too.
    server = Codex.server(roost)
    codex, neighbour = (working(Codex, roost, name, process=server) for name in ("codex", "neighbour"))
    call = granted(codex)
    read_line(neighbour.execute(BUILD, neighbour.shell(BUILD)))
    pid = int(read_line(codex.execute(BUILD, call)))
    codex.stop()
    assert_held_until_killed(me, codex, pid)


def test_an_agents_own_calls_do_not_overlap_whether_or_not_they_are_the_same_line(roost, me):
    agent = working(Claude, roost, "agent")
    for line in ("make docs", "make"):
        first = granted(agent)
        build = int(read_line(agent.execute(BUILD)))
        second = queued(me, agent, line)
        killed(build)
        agent.hook(first.after)
        assert agent.finish(second.hook).output == {}
        assert standing(me, "build") == (["agent"], [])
        agent.hook(second.after)
        assert standing(me, "build") == ([], [])


def test_the_grant_of_a_call_that_never_ran_is_freed_by_any_later_sign_of_its_agent(roost, me):
    agent = working(Claude, roost, "agent")
    # A call that was refused holds up neither the agent's next, nor anything after its next sign.
    granted(agent)
    agent.hook(granted(agent).after)
    assert standing(me, "build") == ([], [])
    for sign in (agent.stop, agent.prompt, agent.meet_usage_limit, agent.process.kill):
        granted(agent)
        assert standing(me, "build") == (["agent"], [])
        # Neither the hook that waits for mail nor the shell that starts it is the build.
        agent.execute(f"read _; exec {' '.join(map(str, agent.hook_command))} wake")
        sign()
        wait_for_standing(me, "build", [])


def test_the_grant_of_a_call_that_never_ran_is_freed_by_the_limit_even_after_a_restart(roost, me):
    brief = working(Claude, roost, "brief", ROOST_SESSIONS_COMMUNICATION_RESOURCE_HOLD_TIMEOUT_MS="300")
    granted(brief)
    wait_for_standing(me, "build", [])
    granted(brief)
    roost.kill_daemon()
    wait_for_standing(me, "build", [])
