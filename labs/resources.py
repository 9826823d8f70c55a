"""Commands that take turns at a build slot, at a pool of ports, and at a controller's word."""

import os

from scratch import require
from transcript import Job, Terminal, heading, perform, say


def finish(terminal: Terminal, pipe: str) -> None:
    """End the command that is reading this named pipe."""
    terminal.run(f"sh -c 'echo finished > {pipe}'")


def turns(terminal: Terminal) -> None:
    heading("1. Taking turns")
    say("A new name has capacity 1. The first build goes on until it is told to finish, and the others queue.")
    first = Job(terminal, "roost --as builder run build -- sh -c 'echo building; cat build.pipe'", expect="building")
    waiters = [
        Job(terminal, f"roost --as {name} run build -- sh -c 'echo {name} >> order'", expect=f"place {place}.*builder")
        for place, name in enumerate(("reviewer", "tester"), 1)
    ]
    terminal.run("roost run build --timeout 100ms -- echo impatient", expect="Not granted in time", status=124)

    say("The grant and the queue outlive the daemon.")
    terminal.run("roost daemon restart")
    terminal.run("roost resources", expect="(?s)holds.*builder.*waits.*reviewer.*waits.*tester")

    say("When the first ends, the others run in the order in which they came.")
    finish(terminal, "build.pipe")
    for job in (first, *waiters):
        job.wait()
    terminal.run("cat order", expect=r"\Areviewer\ntester\n\Z")

    say("A command passes through what its parent holds, and its exit status comes back.")
    terminal.run("roost run build -- roost run build -- sh -c 'echo nested; exit 7'", expect=r"\Anested", status=7)


def pools(terminal: Terminal) -> None:
    heading("2. A pool")
    say("Each holder gets a value of its own.")
    terminal.run("roost resources set port --values 8000-8001 --env PORT")
    server = Job(terminal, "roost run port -- sh -c 'echo serving on $PORT; cat port.pipe'", expect="serving on 8000")
    terminal.run("roost run port -- sh -c 'echo testing on $PORT'", expect="testing on 8001")
    finish(terminal, "port.pipe")
    server.wait()


def controllers(terminal: Terminal) -> None:
    heading("3. A controller")
    say("Each request for staging goes to the lead as a message, and waits for its answer.")
    terminal.run("roost --as lead resources set staging --controller lead")
    for name, answer, status in (("early", "refuse {} A demo is running", 125), ("later", "grant {}", 0)):
        job = Job(terminal, f"roost --as builder run staging -- touch deployed-{name}", expect=r"staging as (\w+)")
        id = job.announced[1]
        terminal.run("roost --as lead peers inbox --consume --wait 30s", expect=f"resources grant {id}")
        terminal.run(f"roost --as lead resources {answer.format(id)}")
        job.wait(status)
    terminal.run("sh -c 'ls deployed-*'", expect=r"\Adeployed-later\n\Z")


def gates(terminal: Terminal) -> None:
    heading("4. A gate")
    say("The settings say which commands need a resource, and a check finds them anywhere in a line.")
    terminal.run("""roost config set resources.build.commands '["cargo build"]'""")
    terminal.run("roost files check --command 'git pull && cargo build --release'", expect="needs build")
    terminal.run("roost files check --command 'roost run build -- cargo build'", expect=r"\Aok\n\Z")


def lab(terminal: Terminal) -> None:
    for name in ("build.pipe", "port.pipe"):
        os.mkfifo(terminal.scratch.project / name)
    turns(terminal)
    pools(terminal)
    controllers(terminal)
    gates(terminal)
    say("Nothing is held any more.")
    terminal.run("roost resources")
    require(not any(each["in_use"] or each["queue"] for each in terminal.ask("roost resources list")), "all is free")


if __name__ == "__main__":
    perform("lab", lab)
