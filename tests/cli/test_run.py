"""`roost run` leaves a command its terminal, signals, descriptors and exit status."""

import signal

import pexpect
import psutil

from builds import Build, standing, wait_for_standing
from support import PATIENCE_SECONDS, is_alive, wait_until
from terminal import Terminal

COUNT_INTERRUPTS = """
import signal, sys
awaited = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print("ready", flush=True)
count = 0
while signal.sigwait(awaited) == signal.SIGINT:
    print("interrupt", count := count + 1, flush=True)
sys.exit(40 + count)
"""


def test_the_exit_status_is_the_commands(roost):
    (roost.project / "plain").write_text("echo never")
    (script := roost.project / "script").write_text('exit "$1"')
    script.chmod(0o755)
    for command, status in (
        (["./script", 7], 7),
        (["sh", "-c", "kill -TERM $$"], -signal.SIGTERM),
        (["./plain"], 126),
        (["no-such-program"], 127),
    ):
        assert roost.run("run", "build", "--", *command, status=status).stdout == ""


def test_roosts_own_failures_exit_125_and_wrong_usage_exits_2(roost):
    assert roost.run("run", "not a name", "--", "echo", "never", status=125).stdout == ""
    for wrong in (["build"], ["--", "true"], ["build=x", "--", "true"], ["build", "--units", 0, "--", "true"]):
        roost.run("run", *wrong, status=2)


def test_the_command_gets_its_arguments_unchanged(roost):
    words = ["--json", "--help", "--", "", "a b", "$HOME"]
    done = roost.run("run", "build", "--", "printf", "[%s]", *words)
    assert (done.stdout, done.stderr) == ("".join(f"[{word}]" for word in words), "")


def test_the_command_has_the_callers_input_descriptors_and_environment(roost):
    inner = "cat; echo $MARK $PWD >&7; yes | head -1; ls /dev/fd >&2"
    script = f"sh -c '{inner}' 7>direct </dev/null; echo >&2; roost run build -- sh -c '{inner}' 7>wrapped"
    shell = roost.spawn("-c", script, program="/bin/sh", env={"MARK": "kept"})
    out, err = shell.communicate(b"\xff\0input\n", timeout=PATIENCE_SECONDS)
    assert out == b"y\n\xff\0input\ny\n"
    assert (roost.project / "wrapped").read_text() == f"kept {roost.project}\n"
    direct, wrapped = err.split(b"\n\n")
    assert wrapped.split() == direct.split()


def test_a_signal_to_the_wrapper_reaches_the_command_which_keeps_the_grant_while_it_cleans_up(roost):
    me = roost.connect("me")
    names = ("TERM", "HUP", "INT", "USR1")
    program = f"""
import signal, sys
awaited = [signal.Signals["SIG" + name] for name in {names}]
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print("ready")
for _ in awaited:
    print(signal.Signals(signal.sigwait(awaited)).name)
input()
"""
    build = Build(roost, "holder", "build", script='exec python -uc "$PROGRAM"', env={"PROGRAM": program}).started()
    waiter = Build(roost, "waiter", "build").queued()
    waiter.wrapper.terminate()
    assert waiter.failure()[0] == -signal.SIGTERM
    for name in names:
        build.wrapper.send_signal(signal.Signals[f"SIG{name}"])
        assert build.started().said == f"SIG{name}"
    wait_for_standing(me, "build", ["holder"])
    build.finish()


def test_in_a_terminal_the_command_reads_the_keyboard(roost):
    script = "test -t 0 -a -t 1 -a -t 2 && stty size; read word </dev/tty; echo got $word; exit 3"
    terminal = Terminal(roost, "run", "build", "--", "sh", "-c", script)
    terminal.expect("60 160")
    terminal.type("this\n")
    terminal.expect("got this")
    assert terminal.exit_status() == 3


def test_ctrl_c_ends_a_wait_and_reaches_a_running_command_once(roost):
    me = roost.connect("me")
    terminal = Terminal(roost, "run", "build", "--", "python", "-c", COUNT_INTERRUPTS)
    terminal.expect("ready")
    waiter = Terminal(roost, "--as", "waiter", "run", "build", "--", "touch", "started")
    waiter.expect(".*Waiting for build.*")
    waiter.type("\x03")
    waiter.exit_status()
    assert waiter.process.signalstatus == signal.SIGINT or waiter.process.exitstatus == 130
    assert b"Traceback" not in waiter.raw

    for count in (1, 2):
        terminal.type("\x03")
        terminal.expect(f".*interrupt {count}")
    terminal.process.kill(signal.SIGTERM)
    assert terminal.exit_status() == 42
    assert standing(me, "build") == ([], [])
    assert not (roost.project / "started").exists()


def test_under_a_shell_ctrl_z_keeps_the_grant_fg_resumes_and_ctrl_c_ends_the_loop(roost):
    me = roost.connect("me")
    options = {"cwd": roost.project, "env": roost.env | {"TERM": "dumb", "PS1": "prompt>"}, "encoding": "utf-8"}
    with pexpect.spawn("bash", ["--norc", "--noprofile"], timeout=PATIENCE_SECONDS, **options) as shell:
        shell.delaybeforesend = None
        command = """roost --as job run build -- sh -c 'echo pid=$$; read word; echo "got=$word"; exit 5'"""
        shell.sendline(command)
        shell.expect(r"pid=(\d+)\r")
        process = psutil.Process(int(shell.match[1]))
        shell.sendcontrol("z")
        shell.expect("Stopped.*prompt>")
        wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
        assert standing(me, "build") == (["job"], [])
        shell.sendline("fg; echo status=$?")
        wait_until(lambda: process.status() != psutil.STATUS_STOPPED)
        shell.sendline("more")
        shell.expect(r"got=more\s+status=5")

        shell.sendline(f"for n in 1 2; do {command}; done")
        shell.expect(r"pid=(\d+)\r")
        pid = int(shell.match[1])
        shell.sendcontrol("c")
        shell.expect("prompt>")
        shell.sendline("echo status=$? n=$n")
        shell.expect(r"status=\d+ n=\d")
        assert shell.after == "status=130 n=1"
        assert not is_alive(pid)
        wait_for_standing(me, "build", [])
