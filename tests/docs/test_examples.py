"""The documentation's examples, run as they are written."""

import re
import shlex
import subprocess
import sys

from support import REPOSITORY
from terminal import Terminal


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / page).read_text(encoding="utf-8"), re.DOTALL)
    assert found
    return found


def replay(roost, transcript):
    """Yields before each arriving message, which the other terminal must send."""
    command, *lines = transcript.replace("/src/app", str(roost.project)).splitlines()
    terminal = Terminal(roost, *shlex.split(command.removeprefix("$ roost")))
    for line in lines:
        if typed := re.fullmatch(r"(\w+>) (.*)", line):
            terminal.expect_prompt(typed[1])
            terminal.type(f"{typed[2]}\r")
            continue
        if line.startswith("["):
            yield
        pattern = re.sub(r"\d\d:\d\d:\d\d", "[0-9: -]+", re.escape(line))
        # A session that has only just opened may not be waiting for mail yet.
        terminal.expect(pattern.replace("delivered", "(delivered|accepted)"))
    yield


def test_the_readme_transcript(roost):
    terminals = [replay(roost, transcript) for transcript in blocks("README.md", "console")]
    assert len(list(zip(*terminals, strict=True))) == 2


def test_the_guides_shell_examples(roost):
    roost.git("init")
    (roost.project / "team.yaml").write_text(blocks("docs/teams.md", "yaml")[0])
    (roost.project / "changed").write_text("one\n")
    roost.git("add", "--intent-to-add", "changed")
    script = "".join(block for page in ("guide", "goals", "teams") for block in blocks(f"docs/{page}.md", "sh"))
    script = script.replace("--wait 5m May I push?", "--wait 0 Push? || [ $? = 124 ]")

    done = subprocess.run(["sh", "-ec", script], cwd=roost.project, env=roost.env, capture_output=True, text=True)

    assert done.returncode == 0, done
    for shown in ("Is main green?", "g2: Release 1.2", "packaging"):
        assert shown in done.stdout


def test_the_python_examples(roost):
    for example in blocks("docs/python.md", "python"):
        done = subprocess.run([sys.executable, "-c", example], cwd=roost.project, env=roost.env, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")


def test_generated_files_are_current():
    done = subprocess.run([sys.executable, REPOSITORY / "docs/generate", "--check"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_examples_of_awareness_and_resources(roost):
    roost.git("init")
    (roost.project / "src").mkdir()
    (roost.project / "src/parser.py").touch()
    roost.git("add", ".")
    roost.git("commit", "-m", "Start")
    roost.run("daemon", "start")
    (roost.home / "config.toml").write_text(blocks("docs/resources.md", "toml")[0])
    script = "".join(blocks("docs/awareness.md", "sh") + blocks("docs/resources.md", "sh"))

    done = subprocess.run(["sh", "-ec", script], cwd=roost.project, env=roost.env, capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
    for shown in ("has claimed src/", "discard or hide", "serving on 8000", "a pool of test_a, test_b", "released"):
        assert shown in done.stdout


def test_the_session_with_worktrees(roost):
    (session,) = blocks("docs/worktrees.md", "console")
    _, team_file, *steps = session.replace("~/.roost", str(roost.home)).split("$ ")
    (roost.project / "work.yaml").write_text(team_file.partition("\n")[2])
    (roost.project / ".gitignore").write_text("dist/\n")
    roost.git("init")
    roost.git("add", ".")
    roost.git("commit", "-m", "Start")
    for command, _, shown in (step.partition("\n") for step in steps):
        assert roost.run(*shlex.split(command)[1:]).stdout == shown
