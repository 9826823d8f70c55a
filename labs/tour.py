"""Roost's three uses, with real processes in a scratch home. `make demo` runs this."""

import itertools

from scratch import require
from transcript import Session, Terminal, heading, perform, say

CHECK = """\
echo "start $1" >> trace
until [ "$(grep -c start trace)" -ge 2 ]; do sleep 0.05; done  # passes only if tasks overlap
sleep 0.3
echo "end $1" >> trace
"""
TEAM = """\
tasks:
  - {id: lint, run: sh check.sh lint, timeout: 30s}
  - {id: types, run: sh check.sh types, timeout: 30s}
  - {id: unit, run: sh check.sh unit, timeout: 30s}
  - {id: docs, run: sh check.sh docs, timeout: 30s}
  - {id: report, run: cat trace, after: [lint, types, unit, docs]}
"""


def messages(terminal: Terminal) -> None:
    heading("1. Messages between two sessions")
    say("Two sessions open in one project. The first starts the daemon.")
    builder = Session(terminal, "builder", expect="Nobody else is here")
    reviewer = Session(terminal, "reviewer", expect="Also here: builder")

    say("One asks and the other answers. On a terminal a message shows as it arrives; in a pipe it is asked for.")
    id = reviewer.type("/peers send builder Is the parser ready?", expect=r"(\w+) to builder: accepted")[1]
    builder.type("/peers inbox --consume", expect=r"reviewer .*: Is the parser ready\?")
    builder.type(f"/peers reply {id} Yes, it's on main.", expect="to reviewer: accepted")
    reviewer.type("/peers inbox --consume", expect="builder .*: Yes, it's on main")
    reviewer.type(f"/peers status {id}", expect="replied")

    say("A name outlives its session, so mail waits for it.")
    builder.quit()
    reviewer.type(":builder Thanks, merged.", expect="builder is offline")
    reviewer.quit()
    terminal.run("roost --as builder peers inbox --consume", expect="reviewer .*: Thanks, merged")


def goals(terminal: Terminal) -> None:
    heading("2. A goal queue that outlives its sessions")
    say("A session queues three goals, and leaves.")
    objectives = ["Write the changelog", "Tag the release", "Announce it"]
    planner = Session(terminal, "planner", expect="Nobody else is here")
    for objective in objectives:
        planner.type(f"/goals add {objective}", expect=objective)
    planner.quit()

    say("The daemon is replaced too, and the queue is as it was.")
    before = terminal.ask("roost daemon status")["pid"]
    terminal.run("roost daemon restart")
    require(terminal.ask("roost daemon status")["pid"] != before, "the daemon is a new process")
    terminal.run("roost goals", expect="(?s)" + ".*".join(f"queued.*{objective}" for objective in objectives))

    say("Another peer takes the first goal. A worker does the rest, giving each to a command on its stdin.")
    terminal.run("roost --as builder goals next", expect=objectives[0])
    terminal.run("roost --as builder goals complete", expect="complete")
    terminal.run("""roost goals work -- sh -c 'echo "did: $(cat)" >> done.txt'""")
    terminal.run("cat done.txt", expect=rf"\Adid: {objectives[1]}\ndid: {objectives[2]}\n\Z")
    terminal.run("roost goals list --all")
    statuses = [goal["status"] for goal in terminal.ask("roost goals list --all")]
    require(statuses == ["complete"] * len(objectives), "every goal is complete")


def team(terminal: Terminal) -> None:
    heading("3. A team under a thread limit")
    say("Four checks note when they start and end. A report waits for them all.")
    terminal.write("check.sh", CHECK)
    terminal.write("checks.yaml", TEAM)

    say("Three threads are the lead and two tasks.")
    terminal.run("roost config set max_agents 3")
    terminal.run("roost team run checks.yaml")
    trace = terminal.run("roost tasks logs report").splitlines()
    running = list(itertools.accumulate(1 if line.startswith("start") else -1 for line in trace))
    require(len(trace) == 8 and running[-1] == 0, "the report ran after all four checks")
    require(max(running) == 2, "two checks ran at once, and never more")
    say(f"At most {max(running)} ran at once.")


if __name__ == "__main__":
    perform("tour", messages, goals, team)
