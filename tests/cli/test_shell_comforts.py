import os
import plistlib
import shlex
import subprocess
from datetime import date, timedelta
from pathlib import Path

import click
import pytest

from recorders import Recorder
from roost.cli.examples import EXAMPLES
from roost.cli.root import roost as root
from roost.cli.shell import Shell
from support import BIN, wait_until
from teammates import configure, prompt
from terminal import Terminal
from workloads import team_file


def completed(roost, line):
    words = line.split(" ")
    script = f'eval "$(roost completion bash)"; COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}'
    command = ["bash", "-c", f'{script}; _roost_completion roost; echo "${{COMPREPLY[@]}}"']
    return subprocess.run(command, env=roost.env, cwd=roost.project, capture_output=True, text=True).stdout.split()


@pytest.mark.cold
def test_the_short_status_and_completion_start_no_daemon(roost):
    assert roost.run("status", "--short").stdout == ""
    assert completed(roost, "roost goals sh") == ["show"]
    assert completed(roost, "roost peers send ") == []
    assert all("_ROOST_COMPLETE" in roost.run("completion", shell).stdout for shell in ("zsh", "fish"))
    assert not roost.home.exists()


def test_status_fits_one_screen_and_completion_knows_peers_and_goals(roost):
    builder = roost.connect("builder")
    for number in range(40):
        builder.add_goal(f"屋根 {number} \x1b[2J" + " and more" * 20)
    builder.next_goal()
    roost.run("--as", "builder", "goals", "blocked", "no ladder")
    roost.run("--as", "boss", "peers", "send", "builder", "hello")

    assert roost.run("--as", "builder", "status", "--short").stdout == "1 needs you, 1 unread, 1 online, 40 goals\n"
    assert completed(roost, "roost peers send b") == ["boss", "builder"]
    assert completed(roost, "roost goals cancel g4") == ["g4", "g40"]
    screen = Terminal(roost, "--as", "builder", "status", columns=60, rows=24)
    assert screen.exit_status() == 0
    assert screen.lines[0].startswith("builder in app: 1 unread")
    screen.expect("  n1 .*Goal g1.*…")
    screen.expect(r"Goals \(\d+ of 40; `roost goals`\)")
    builder.set_resource("deploy", controller="builder")
    roost.spawn("--as", "boss", "run", "deploy", "--", "true")
    shown = wait_until(
        lambda: (text := roost.run("--as", "builder", "status").stdout).count("asks for deploy") and text
    )
    builder.request("another")
    assert roost.run("--as", "builder", "status", "--short").stdout.startswith("2 need you")
    assert ("[no ladder]" in shown, "`roost goals work` starts one]" in shown) == (True, True)

    unread, pipe = os.pipe()
    os.close(unread)
    closed = subprocess.run([BIN / "roost", "goals"], stdout=pipe, stderr=subprocess.PIPE, env=roost.env)
    os.close(pipe)
    assert (closed.returncode, closed.stderr) == (141, b"")

    script = "/settings max_agents 3\n/settings\n/settings alert\n!cat; echo done\n/peers whoami\n"
    for number in range(2, 13):
        builder.block_goal("no nails", id=f"g{number}")
    done = roost.run(input=script)
    assert (done.stderr.count("is blocked"), "/notices shows 2 older" in done.stderr) == (10, True)
    said = done.stdout
    assert ["max_agents", "3"] in [line.split()[:2] for line in said.splitlines()]
    assert ("calls you to a notice" in said, "\ndone\n" in said, "/peers whoami" in said) == (True, True, False)


def test_every_example_in_the_help_is_a_line_that_parses():
    for path, lines in EXAMPLES.items():
        shown = root
        for name in path.split():
            shown = shown.get_command(click.Context(shown), name)
        for line in lines:
            assert f"roost {line}" in shown.get_help(click.Context(shown))
            command, words = root, shlex.split(line)
            while isinstance(command, click.Group) and words:
                command = command.get_command(click.Context(command), words.pop(0))
            command.make_context(line, words, obj=Shell())


def test_usage_is_added_up_four_ways_and_what_is_unknown_stays_unknown(roost):
    configure(roost)
    first_day = date.today()
    builder, priced = roost.connect("builder"), roost.connect("priced")
    builder.add_goal("count")
    builder.next_goal()
    builder.report_usage(1000, cost_usd=0.25)
    builder.report_usage(200)
    builder.reserve_usage(50_000, "an estimate", cost_usd=9)
    priced.report_usage(0, cost_usd=1.5)
    for name, steps in (("metered", [["use", 30]]), ("silent", [])):
        roost.run("--as", "lead", "team", "run", team_file(roost, name, a=prompt(["run", ":"], *steps)), "--allow", ":")

    found = roost.json("usage")
    amounts = {
        by: {line["name"]: (line["tokens"], line["cost_usd"]) for line in found[by]} for by in found if by != "total"
    }
    assert amounts["goal"] == {"g1": (1200, 0.25), None: (30, 1.5)}
    assert amounts["team"] == {"metered": (30, None), "silent": (None, None), None: (1200, 1.75)}
    assert (amounts["peer"]["builder"], amounts["peer"]["priced"]) == ((1200, 0.25), (None, 1.5))
    assert set(amounts["day"]) <= {str(first_day), str(date.today())}
    assert sum(line["calls"] for line in found["day"]) == found["total"]["calls"] == 6
    tomorrow = builder.usage_summary(utc_offset=86400).day[0].name
    assert date.fromisoformat(tomorrow) - date.fromisoformat(builder.usage_summary().day[0].name) == timedelta(1)
    rows = [line.split() for line in roost.run("usage").stdout.splitlines()]
    assert ["silent", "1", "unknown", "unknown"] in rows
    assert ["Total", "6", "1,230+", "$1.75+"] in rows
    assert roost.run("usage", "--since", "0").stdout == "No usage has been reported.\n"
    (roost.folder / "other").mkdir()
    assert roost.json("usage", cwd=roost.folder / "other")["total"]["tokens"] is None


@pytest.mark.cold
def test_the_systemd_unit_serves_yields_to_stop_and_goes_with_uninstall(roost):
    manager = Recorder(roost, "systemctl")
    roost.env["PATH"] = str(manager.folder)
    unit = Path(roost.json("daemon", "install")["path"])
    assert unit.parent == Path(roost.env["HOME"], ".config/systemd/user")
    assert manager.calls == ["--user daemon-reload", f"--user enable --now {unit.name}"]
    lines = unit.read_text().splitlines()
    assert {"Restart=on-failure", f'Environment="ROOST_HOME={roost.home}"'} <= set(lines)

    [command] = [shlex.split(line.removeprefix("ExecStart=")) for line in lines if line.startswith("ExecStart=")]
    service = roost.spawn(*command[1:], program=command[0])
    assert wait_until(roost.daemon_pid) == service.pid
    assert roost.spawn(*command[1:], program=command[0]).wait(30) == 0
    roost.run("daemon", "stop")
    assert service.wait(30) == 0
    assert roost.spawn(*command[1:], program=command[0]).wait(30) == 0

    assert roost.json("uninstall")["service"] == str(unit)
    assert (unit.exists(), manager.calls[-1]) == (False, f"--user disable --now {unit.name}")


@pytest.mark.cold
def test_a_launchd_agent_is_removed_again_and_a_foreign_file_or_a_refusal_changes_nothing(roost):
    assert "no systemctl or launchctl" in roost.error("daemon", "install", env={"PATH": str(roost.folder)})["message"]
    manager = Recorder(roost, "launchctl")
    roost.env["PATH"] = str(manager.folder)
    path = Path(roost.json("daemon", "install")["path"])
    agent = plistlib.loads(path.read_bytes())
    assert (agent["KeepAlive"], agent["ProgramArguments"][-1]) == ({"SuccessfulExit": False}, "--service")
    assert manager.calls[-1] == f"bootstrap gui/{os.getuid()} {path}"
    roost.run("daemon", "install", "--remove")
    assert (path.exists(), manager.calls[-1]) == (False, f"bootout gui/{os.getuid()}/{agent['Label']}")

    manager.fail_from_now_on()
    assert "launchctl bootstrap" in roost.error("daemon", "install")["message"]
    assert not path.exists()
    path.write_text("the user's own")
    assert "not Roost's" in roost.error("daemon", "install")["message"]
    roost.run("daemon", "install", "--remove")
    assert path.read_text() == "the user's own"
