"""Roost's own agent with many sub-agents, on a scripted model."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection
from typing import Any

from scratch import BIN, Scratch, require, scratch_home

from . import report
from .harness import TINY, Child, Size, now
from .others import Peers

TARGET_RATIO, TARGET_MB = 1.25, 150
LEAD = "Split the work."
METHOD = (
    "`roost ask` on a scripted model, over HTTP. The lead delegates to all its sub-agents in one turn, and each reads "
    "a file in every turn but its last. Their time is taken at the server, from the lead's answer to its next request; "
    "the whole command adds two turns of the lead's and the start of a host. Memory is the RSS of every process but "
    "the daemon, when the first sub-agent and then the lead reach their last turn. The budget's requests are counted "
    "at the server."
)


class _Model(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, scratch: Scratch, daemon: int, agents: int, turns: int, turn_seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scratch, self.daemon = scratch, daemon
        self.agents, self.turns, self.turn_seconds = agents, turns, turn_seconds
        self.lock = threading.Lock()
        self.seen: dict[str, list[float]] = {}

    def note(self, what: str, value: float) -> int:
        with self.lock:
            self.seen.setdefault(what, []).append(value)
            return len(self.seen[what])

    def calls(self, messages: list[dict[str, Any]]) -> list[tuple[str, dict[str, str]]]:
        """The tools that this turn uses. Gives them when the turn's time is over."""
        self.note("requests", began := now())
        turn = 1 + sum(message["role"] == "assistant" for message in messages)
        is_lead = any(message["role"] == "user" and LEAD in str(message["content"]) for message in messages)
        is_last = turn >= (2 if is_lead else self.turns)
        if not is_lead and turn > 1 and "line of" in str(messages[-1]["content"]):
            self.note("reads", began)
        if is_last and self.note("lead's end" if is_lead else "ends", began) == 1:
            others = [each for each in self.scratch.processes() if each.pid != self.daemon]
            self.note("MB", sum(each.memory_info().rss for each in others) / 1e6)
        time.sleep(max(0, began + self.turn_seconds - now()))
        if is_last:
            return []
        if not is_lead:
            return [("read_file", {"path": f"{turn}.txt"})]
        self.note("delegated", now())
        return [("delegate", {"prompt": f"Read part {number}."}) for number in range(self.agents)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Model

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        calls = [
            {"index": number, "id": f"call_{len(messages)}_{number}", "type": "function"}
            | {"function": {"name": name, "arguments": json.dumps(arguments)}}
            for number, (name, arguments) in enumerate(self.server.calls(messages))
        ]
        delta = {"role": "assistant"} | ({"tool_calls": calls} if calls else {"content": "Done."})
        chunk = {
            "choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }
        body = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _serve(pipe: Connection, *settings: Any) -> None:
    model = _Model(*settings)
    model.handle_error = lambda *_: None  # A request that a stop cuts off is expected. The counts show any other.
    threading.Thread(target=model.serve_forever, daemon=True).start()
    pipe.send(model.server_port)
    while pipe.recv():
        with model.lock:
            pipe.send(model.seen)
            model.seen = {}


def run(size: Size, peers: Peers) -> None:
    report.heading("Sub-agents", METHOD)
    agents, turns, turn_seconds, rounds = (3, 2, 0.01, 1) if size is TINY else (32, 10, 0.5, 3)
    with scratch_home() as scratch:
        for turn in range(turns):
            (scratch.project / f"{turn}.txt").write_text(f"A line of file {turn}.\n" * 50)
        daemon = json.loads(scratch.run(BIN / "roost", "daemon", "start", "--json"))["pid"]
        model = Child(scratch, _serve, scratch, daemon, agents, turns, turn_seconds)
        provider = {"base_url": f"http://127.0.0.1:{model.hear()}/v1", "model": "scripted"}
        settings = {"provider": "bench", "providers": {"bench": provider}, "max_agents": agents + 1}
        (scratch.folder / "roost/config.json").write_text(json.dumps(settings))

        def ask(*options: str, status: int = 0) -> dict[str, list[float]]:
            began = now()
            scratch.run(BIN / "roost", "ask", "--json", *options, LEAD, status=status)
            whole = now() - began
            model.tell("report")
            return model.hear() | {"whole": [whole]}

        runs = [ask() for _ in range(rounds)]
        for each in runs:
            require(len(each["requests"]) == agents * turns + 2, "every agent takes all its turns")
            require(len(each.get("reads", [])) == agents * (turns - 1), "every read succeeds")
        # Each runs out while the sub-agents compete for what is left.
        budgets = [agents] if size is TINY else [agents // 2, agents * 3 + 5]
        made = {limit: len(ask("--max-requests", str(limit), status=1)["requests"]) for limit in budgets}

    seconds = report.percentile([each["lead's end"][0] - each["delegated"][0] for each in runs], 50)
    whole = report.percentile([each["whole"][0] for each in runs], 50)
    memory_mb, ideal = max(max(each["MB"]) for each in runs), turns * turn_seconds
    times = {
        f"{agents} sub-agents of {turns} turns": (seconds, ideal),
        "the whole command": (whole, ideal + 2 * turn_seconds),
    }
    report.table(
        [
            {"": label, "seconds": f"{took:.2f}", "ideal": f"{best:.2f}", "ratio": f"{took / best:.2f}x"}
            | {"runs": str(rounds)}
            for label, (took, best) in times.items()
        ]
    )
    ratio = seconds / ideal
    report.verdict(f"sub-agents within {TARGET_RATIO}x the ideal time", f"{ratio:.2f}x", ratio <= TARGET_RATIO)
    report.verdict(f"at most {TARGET_MB} MB beside the daemon", f"{memory_mb:.1f} MB", memory_mb <= TARGET_MB)
    counts = ", ".join(f"{count} of {limit}" for limit, count in made.items())
    report.verdict("no request past a shared budget", counts, all(count <= limit for limit, count in made.items()))
