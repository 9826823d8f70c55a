"""Staying with work that runs in a host."""

import contextlib
import signal
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from . import output
from .shell import Shell

T = TypeVar("T")


def supervise(submit: Callable[[], T], watch: Callable[[T], None], stop: Callable[[T], object]) -> tuple[T, bool]:
    """Submit work and watch it. Ctrl-C or SIGTERM stops it, however early. Also says whether one did."""
    early: list[int] = []
    with handling_signals(lambda number, _: early.append(number)):
        work = submit()
        try:
            with handling_signals(signal.default_int_handler):
                if not early:
                    watch(work)
                    return work, False
        except KeyboardInterrupt:
            pass
        stop(work)
    return work, True


@contextlib.contextmanager
def handling_signals(
    handler: Callable[[int, Any], object], numbers: Iterable[int] = (signal.SIGINT, signal.SIGTERM)
) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def questions_shown(shell: Shell, *, expected: bool) -> contextlib.AbstractContextManager[None]:
    """Meanwhile, show what waits for approval. Plain commands ask nothing, and do not pay for loading this."""
    if not expected:
        return contextlib.nullcontext()
    from .approval_prompts import attending

    return attending(shell)


def read_log(shell: Shell, run: dict[str, Any], *, follow: bool) -> Iterator[str]:
    """A run's log, in pieces. `run` is kept up to date."""
    offset = 0
    while True:
        page = shell.call("runs.log", run=run["id"], offset=offset, wait=None if follow else 0)
        run.update(page["run"])
        offset = page["offset"]
        if page["text"]:
            yield page["text"]
        if not page["more"] and (run["ended_at"] or not follow):
            return


def show_logs(shell: Shell, runs: list[dict[str, Any]], *, follow: bool) -> None:
    """Every attempt's log. Headings go to stderr, so a pipe gets the output alone."""
    if shell.as_json and not follow:
        output.document([{"output": "".join(read_log(shell, run, follow=False)), **run} for run in runs])
        return
    if not runs:
        output.note("It has not run yet.")
    for run in runs:
        if len(runs) > 1 and not shell.as_json:
            output.note(f"--- attempt {run['attempt']}: {run['outcome'] or run['state']}")
        for text in read_log(shell, run, follow=follow):
            if shell.as_json:
                output.document({"id": run["id"], "output": text})
            else:
                output.log_text(text)
