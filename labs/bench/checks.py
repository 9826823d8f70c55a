"""What it costs to ask before a write or a command, in a large repository with many claims."""

import functools
import itertools
import os
import subprocess
import time
from collections.abc import Callable, Iterator

from scratch import BIN, Scratch, require, scratch_home

from roost.peers import connect

from . import report
from .harness import Size, flatten, interleave, repeat, timed
from .others import Peers

FILES_A_FOLDER = 5
EDITS = 10
EMPTY = "whoami()"
LINES = {"bare words": "git reset --hard", "quoted chain": """cd 'src' && git stash push -m "wip $USER" && git pull"""}
METHOD = (
    "`check_files` through the Python client, in a repository of {files:,} files, {each} to a folder. One live peer "
    "has {claims:,} claims, in equal parts files, folders and globs, and another has uncommitted edits in {edits} "
    "files. Every check passes `again=True`, and must give the verdict shown. The path differs from one check to the "
    "next. The commands are `{lines}`. Each one's baseline starts `git status --porcelain` on the whole tree, and then "
    "`shfmt --to-json` on the same line."
)


def _folder(number: int) -> str:
    return f"src/part{number // 100}/unit{number}"


def _make_repository(scratch: Scratch, folders: int) -> None:
    # Git reads again any file that is as new as the index.
    yesterday = time.time() - 86_400
    for number in range(folders):
        (folder := scratch.project / _folder(number)).mkdir(parents=True)
        for name in (*(f"file{each}.py" for each in range(FILES_A_FOLDER - 1)), "notes.md"):
            (folder / name).write_bytes(b"pass\n")
            os.utime(folder / name, (yesterday, yesterday))
    scratch.commit_all()


def _status_and_parse(scratch: Scratch, line: str) -> None:
    require(scratch.run("git", "status", "--porcelain").count("\n") == EDITS, "git sees the edits")
    subprocess.run([BIN / "shfmt", "--to-json"], input=line.encode(), stdout=subprocess.PIPE, check=True)


def _turn(step: Callable[[], object], seconds: float) -> list[float]:
    # Seven contestants take turns here, so each turn is shorter.
    return repeat(lambda: timed(step), seconds / 5)


def run(size: Size, _peers: Peers) -> None:
    folders, lines = size.claims, "` and `".join(LINES.values())
    method = METHOD.format(
        files=folders * FILES_A_FOLDER, each=FILES_A_FOLDER, claims=folders, edits=EDITS, lines=lines
    )
    report.heading("Checking a write or a command", method)
    with scratch_home() as scratch:
        _make_repository(scratch, folders)
        holder, editor, asker = (
            scratch.cleanup.enter_context(connect(name, scratch.project)) for name in ("holder", "editor", "asker")
        )
        # Each folder has one claim. All three kinds cover its file0.py, and only a folder's covers its notes.md.
        holder.claim([_folder(number) + ("/file0.py", "/", "/*.py")[number % 3] for number in range(folders)])
        claimed = [f"{_folder(number)}/file0.py" for number in range(folders)]
        unclaimed = [f"{_folder(number)}/notes.md" for number in range(folders) if number % 3 != 1]
        edited, free = unclaimed[:EDITS], unclaimed[EDITS:]
        for path in edited:
            (scratch.project / path).write_bytes(b"edited\n")
        editor.wrote(edited)
        require(len(asker.files()) == folders + EDITS, "every claim and edit is recorded")

        def check(verdict: str, paths: Iterator[str] | None = None, line: str | None = None) -> None:
            answer = asker.check_files([next(paths)] if paths else [], command=line, again=True)
            require(answer.verdict == verdict, f"the verdict is {verdict}")

        steps: dict[str, Callable[[], object]] = {EMPTY: asker.whoami}
        targets = []
        for kind, paths, verdict in (("free", free, "ok"), ("claimed", claimed, "warn")):
            label = f"Roost, {kind} path ({verdict})"
            steps[label] = functools.partial(check, verdict, itertools.cycle(paths))
            targets.append((label, EMPTY, 3))
        for kind, line in LINES.items():
            label, baseline = f"Roost, {kind} (ask)", f"git status + shfmt, {kind}"
            steps[label] = functools.partial(check, "ask", line=line)
            steps[baseline] = functools.partial(_status_and_parse, scratch, line)
            targets.append((label, baseline, 1.5))
        rounds = interleave(size, {label: functools.partial(_turn, step) for label, step in steps.items()})
    samples = {label: flatten(turns) for label, turns in rounds.items()}
    report.table([{"": label, **report.times(seconds)} for label, seconds in samples.items()])
    medians = {label: report.percentile(seconds, 50) for label, seconds in samples.items()}
    for label, baseline, target in targets:
        report.compare(medians, label, baseline, "time", target)
