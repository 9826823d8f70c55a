import subprocess
import sys

from checkouts import repository, write

SHELL_HOOK = "#!/bin/sh\nset -eu\necho ran >> ../ran\nexec true\n"


def commit(roost, *words, peer="me", cwd=None):
    command = ["git", "commit", "--allow-empty", "-m", "next", *words]
    env = roost.env | {"ROOST_AS": peer}
    return subprocess.run(command, cwd=cwd or roost.project, env=env, capture_output=True, text=True)


def test_the_guard_stops_only_commits_of_anothers_claims_and_none_while_the_daemon_is_down(roost):
    repository(roost, "src/é a.py", "free.py")
    roost.git("worktree", "add", linked := roost.folder / "linked")
    roost.run("--as", "holder", "files", "claim", "src")
    roost.run("guard", "install")
    for folder in (roost.project, linked):
        write(folder, "src/é a.py", "free.py")
    stopped = commit(roost, "-a")
    assert stopped.returncode and "holder" in stopped.stderr
    assert commit(roost, "free.py").returncode == 0
    assert commit(roost, "-a", cwd=linked).returncode == 0
    assert commit(roost, "-a", peer="holder").returncode == 0

    roost.git("mv", "src/é a.py", "moved.py")
    assert commit(roost).returncode
    roost.kill_daemon()
    assert commit(roost).returncode == 0
    assert not [process for process in roost.processes() if "python" in process.name()]
    roost.run("guard", "remove")
    assert not (roost.project / ".git/hooks/pre-commit").exists()


def test_the_guard_cannot_be_installed_outside_a_repository(roost):
    assert roost.error("guard", "install")["code"] == "INVALID_PARAMS"


def test_a_hook_of_any_kind_still_runs_under_hooks_path_and_is_restored(roost):
    repository(roost, "src/a.py")
    roost.git("config", "core.hooksPath", "my hooks")
    hook, ran = roost.project / "my hooks/pre-commit", roost.folder / "ran"
    hook.parent.mkdir()
    # A shell's name in the interpreter's folder makes no shell script.
    (python := roost.folder / "dash/python").parent.mkdir()
    python.symlink_to(sys.executable)
    hooks = dict.fromkeys(("shell", "link", "disabled"), SHELL_HOOK)
    hooks |= {"python": f"#!{python}\nopen('../ran', 'a').write('ran\\n')\n", "bare": "echo ran >> ../ran\n"}
    for kind, text in hooks.items():
        if kind == "link":
            hook.symlink_to(roost.folder / "shared-hook")
        hook.write_text(text)
        hook.chmod(mode := 0o644 if kind == "disabled" else 0o750)
        ran.write_text("")
        for _ in range(2):
            assert roost.json("guard", "install", cwd=roost.project / "src") == {"installed": True, "hook": str(hook)}
        assert commit(roost).returncode == 0
        assert ran.read_text() == ("" if kind == "disabled" else "ran\n"), kind
        roost.run("guard", "remove")
        assert (hook.read_text(), hook.stat().st_mode & 0o777, hook.is_symlink()) == (text, mode, kind == "link")
        assert list(hook.parent.iterdir()) == [hook]
        hook.unlink()


def test_the_users_own_hook_can_still_stop_a_commit(roost):
    repository(roost, "src/a.py")
    hook = roost.project / ".git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("exit 7\n")
    hook.chmod(0o755)
    roost.run("guard", "install")
    assert commit(roost).returncode
