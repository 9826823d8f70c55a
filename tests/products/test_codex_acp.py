"""Requests and updates in the shapes that Codex's ACP adapter gives them."""

import shlex

from teammates import configure, journal, prompt, repository
from workloads import team_file


def mcp_call(server, tool):
    given = {"server": server, "tool": tool, "arguments": {"command": "true"}}
    return {"kind": "execute", "title": f"{server}: {tool}", "rawInput": given, "_meta": {"is_mcp_tool_call": True}}


def mcp_question(server, tool):
    given = {"serverName": server, "description": f'Allow the {server} MCP server to run tool "{tool}"?'}
    return {"kind": "execute", "title": "MCP tool call approval", "rawInput": given}


def typing(text):
    return {"kind": "execute", "rawInput": {"command": shlex.join(["write_stdin", "--session-id", "7", text])}}


def test_an_mcp_call_is_judged_as_a_tool_and_typed_text_as_a_command(roost):
    configure(roost, permissions={"deny": ["tool:db/drop", "git push"]})
    allowed = [mcp_call("db", "query"), mcp_question("db", "query"), typing("git status\n"), typing("\x03")]
    refused = [mcp_call("db", "drop"), mcp_question("db", "drop")]
    refused += map(typing, ["git push\n", "ls\ngit push\n", "git pu", "git \\\n", "git pux\x7fsh\n", "git pus\t\n"])
    steps = [["ask", call] for call in allowed + refused]
    roost.run("team", "run", team_file(roost, "t", t=prompt(*steps, ["say", "Done."])), "--allow", "all")
    assert journal(roost, "answer") == ["allow_once"] * len(allowed) + ["reject_once"] * len(refused)


def test_an_mcp_call_alone_is_no_work(roost):
    configure(roost, permissions={"deny": ["git push"]})
    file = team_file(
        roost, "t", t=prompt(["ask", typing("git push\n")], ["ask", mcp_call("roost", "list_peers")], ["say", "Done."])
    )
    assert "git push" in roost.json("team", "run", file, "--allow", "all", status=1)["tasks"][0]["reason"]


def test_an_error_that_is_given_as_an_answer_fails_the_task_and_a_server_that_did_not_start_does_not(roost):
    configure(roost)
    repository(roost)
    broken = ["update", "session_info_update", {"_meta": {"codex": {"threadStatus": {"type": "systemError"}}}}]
    report = ["update", "tool_call", {"toolCallId": "mcp_startup.db", "kind": "other", "status": "failed"}]
    tasks = {"broken": prompt(broken, ["say", "No such model."]), "whole": prompt(["say", "Done."], report)}
    failed, completed = roost.json("team", "run", team_file(roost, "t", **tasks), "--allow", "all", status=1)["tasks"]
    assert (failed["status"], "No such model." in failed["reason"]) == ("failed", True)
    assert completed["status"] == "completed"
