"""What Roost adds to an agent's work: a check before each tool call, a relay, and words for the model."""

import functools
import itertools
import json
import subprocess
import sys
import tomllib
from collections.abc import Callable
from typing import Any

import psutil
from scratch import BIN, Scratch, require, scratch_home

from roost.peers import connect

from . import report
from .harness import Size, flatten, interleave, repeat, timed
from .messengers import Hcom
from .others import Peers

BASELINE = 'python -c "import socket, json"'
PROCESS = "Gemini CLI, edit (starts a process)"
FALLBACK = "the shell line beside each hook of a relay"
HCOM = "hcom hook"
SESSION = "0194a000-0000-7000-8000-000000000000"
LINES = {"shell": "pytest -q tests/test_app.py", "quoted shell": """grep -rn "TODO" src | head -20"""}
METHOD = (
    "This program stands in for each product, and runs the hooks and relays that `roost setup` wrote. The time is from "
    "the payload to the answer, in a repository where another live peer has an uncommitted edit. The lines are "
    f"`{'` and `'.join(LINES.values())}`, each with a new last word. hcom's is `hcom pre`, for a session that it has "
    "bound. A relay is measured once it has listed its tools."
)


class Relay:
    def __init__(self, scratch: Scratch, entry: dict[str, Any]) -> None:
        self._process = scratch.start(entry["command"], *entry["args"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ask("initialize", protocolVersion="2025-06-18")
        self.tools = self.ask("tools/list")["tools"]
        self.process = psutil.Process(self._process.pid)
        self.ready_seconds = sum(self.process.cpu_times()[:2])

    def ask(self, method: str, **params: Any) -> Any:
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode())
        self._process.stdin.write(b"\n")
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline())["result"]

    def hook(self, payload: dict[str, Any]) -> str:
        return self.ask("tools/call", name="hook", arguments=payload, _meta={"threadId": SESSION})["content"][0]["text"]


def _payload(scratch: Scratch, event: str, tool: str = "", **given: str) -> dict[str, Any]:
    # The products put the session's id first, which is where the shell line beside a relay's hook looks for it.
    common = {"session_id": SESSION, "hook_event_name": event, "cwd": str(scratch.project), "source": "startup"}
    return common | ({"tool_name": tool, "tool_input": given, "tool_use_id": "call"} if tool else {"prompt": "Go on."})


def _in_process(scratch: Scratch, line: str, payload: dict[str, Any], **env: str) -> str:
    options = {"cwd": scratch.project, "env": scratch.env | env, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    compact = json.dumps(payload, separators=(",", ":"))
    return subprocess.run(["/bin/sh", "-c", line], input=compact, check=True, **options).stdout


def _settings(scratch: Scratch, name: str) -> Any:
    return (tomllib if name.endswith(".toml") else json).loads((scratch.folder / name).read_text(encoding="utf-8"))


def _hcom_hook(scratch: Scratch, program: str) -> Callable[[], str]:
    Hcom(scratch, program)
    env = {"HCOM_PROCESS_ID": "bench", "CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": SESSION}
    payload = _payload(scratch, "PreToolUse", "Write", file_path="free.py")
    for command in ("start", "sessionstart", "pre"):
        _in_process(scratch, f"exec {program} {command}", payload, **env)
    require(json.loads(scratch.run(program, "list", "--json"))[0]["status"] == "active", "hcom's hook does its work")
    options = {"env": scratch.env | env, "input": json.dumps(payload), "stdout": subprocess.PIPE, "encoding": "utf-8"}
    return lambda: subprocess.run([program, "pre"], cwd=scratch.project, check=True, **options).stdout


def _lone_turn(scratch: Scratch, relay: Relay) -> str:
    calls = (("Write", {"file_path": "own.py"}), ("Bash", {"command": "git add --all && git commit -m Own"}))
    tools = [
        _payload(scratch, event, name, **given) for name, given in calls for event in ("PreToolUse", "PostToolUse")
    ]
    return "".join(map(relay.hook, [_payload(scratch, "UserPromptSubmit"), *tools, _payload(scratch, "Stop")]))


def _silent(step: Callable[[], str]) -> None:
    require(not (said := step()), f"the check has nothing to say, and not {said}")


def _turn(step: Callable[[], str], seconds: float) -> list[float]:
    return repeat(lambda: timed(_silent, step), seconds / 3)


def run(size: Size, peers: Peers) -> None:
    report.heading("Agents' hooks and relays", METHOD)
    with scratch_home() as scratch:
        (scratch.project / "taken.py").write_bytes(b"pass\n")
        scratch.commit_all()
        for product in ("claude", "codex", "gemini"):
            scratch.run(BIN / "roost", "setup", product)
        scratch.run(BIN / "roost", "daemon", "start")
        for name in (".claude/settings.json", ".codex/hooks.json"):
            route = _settings(scratch, name)["hooks"]["PreToolUse"][0]["hooks"][0]["type"]
            require(route == "mcp_tool", "the check goes through the relay")
        claude = Relay(scratch, _settings(scratch, ".claude.json")["mcpServers"]["roost"])
        added = _lone_turn(scratch, claude)
        codex = Relay(scratch, _settings(scratch, ".codex/config.toml")["mcp_servers"]["roost"])
        codex.hook(_payload(scratch, "SessionStart"))
        (scratch.project / "taken.py").write_bytes(b"edited\n")
        scratch.cleanup.enter_context(connect("editor", scratch.project)).wrote(["taken.py"])
        before, numbers = functools.partial(_payload, scratch, "PreToolUse"), itertools.count()
        require("editor" in claude.hook(before("Write", file_path="taken.py")), "a check finds another's edit")

        steps: dict[str, Callable[[], str]] = {
            "Claude Code, edit": lambda: claude.hook(before("Write", file_path="free.py")),
            "Codex, edit": lambda: codex.hook(before("apply_patch", command="*** Update File: free.py\n")),
        }
        for (product, relay), (kind, line) in itertools.product(
            (("Claude Code", claude), ("Codex", codex)), LINES.items()
        ):
            steps[f"{product}, {kind}"] = lambda r=relay, line=line: r.hook(
                before("Bash", command=f"{line} x{next(numbers)}")
            )
        relayed = list(steps)
        command = _settings(scratch, ".gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0]["command"]
        edit = _payload(scratch, "BeforeTool", "write_file", file_path="free.py")
        steps[PROCESS] = functools.partial(_in_process, scratch, command, edit)
        fallback = _settings(scratch, ".claude/settings.json")["hooks"]["PreToolUse"][0]["hooks"][1]["command"]
        steps[FALLBACK] = functools.partial(_in_process, scratch, fallback, before("Write", file_path="free.py"))
        steps[BASELINE] = functools.partial(scratch.run, sys.executable, "-c", "import socket, json")
        if "hcom" in peers:
            steps[HCOM] = _hcom_hook(scratch, peers["hcom"])
        rounds = interleave(size, {label: functools.partial(_turn, step) for label, step in steps.items()})
        megabytes = max(relay.process.memory_info().rss for relay in (claude, codex)) / 1e6
    samples = {label: flatten(turns) for label, turns in rounds.items()}
    report.table([{"": label, **report.times(seconds)} for label, seconds in samples.items()])
    medians = {label: report.percentile(seconds, 50) for label, seconds in samples.items()}
    for label in relayed:
        report.compare(medians, label, HCOM, "time", 0.25)
    report.compare(medians, PROCESS, BASELINE, "time", 1.3)
    ready = max(claude.ready_seconds, codex.ready_seconds)
    report.verdict("a relay in at most 20 MB", f"{megabytes:.1f} MB", megabytes <= 20)
    report.verdict("a relay ready within 100 ms of CPU time", f"{ready * 1000:.0f} ms", ready <= 0.1)
    report.verdict("nothing added to a lone agent's turn", f"{len(added)} characters", not added)
    print(f"The tools' schemas together are {len(json.dumps(claude.tools, separators=(',', ':'))):,} characters.")
