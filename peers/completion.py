"""Completing a goal. Its check runs here, in the program that asks, and never in the daemon."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from typing import Any

from .flow import Flow
from .git import without_git_variables
from .link import Link
from .protocol import OUTPUT_BYTES, RoostError
from .redaction import Secrets


def complete_goal(link: Link, id: str | None, evidence: Any, keep_working: bool | None) -> Flow[dict[str, Any]]:
    prepared = yield from link.call("goals.prepare", {"id": id, "evidence": evidence})
    checked = prepared["check"] and (yield lambda: run_check(prepared["check"]))
    asked = {"id": prepared["id"], "evidence": evidence, "keep_working": keep_working, "checked": checked}
    return (yield from link.call("goals.complete", asked))


def run_check(check: dict[str, Any], environment: Mapping[str, str] = os.environ) -> dict[str, Any]:
    from .host import trees

    # A file and not a pipe, which a process that the check leaves behind would hold open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                check["argv"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=check["directory"],
                env=without_git_variables(environment) | check["env"] | {"PWD": check["directory"]},
                start_new_session=True,
            )
        except OSError as error:
            raise RoostError("VERIFY_FAILED", f"Cannot start the check: {error}.") from None
        exit_code = None
        try:
            exit_code = process.wait(check["timeout"])
        except subprocess.TimeoutExpired:
            pass
        finally:
            if exit_code != 0:
                # By its session alone: its marker, if it has one, is that of the run around it.
                trees.end(None, process.pid)
                process.wait()
        secrets = Secrets({**os.environ, **environment}, check.get("secret_names", ()))
        secrets.add_env_files(check["directory"], check.get("secret_names", ()))
        # More is read than is kept, so that no secret is halved before it can be redacted.
        size = OUTPUT_BYTES + secrets.longest_bytes
        output.seek(max(0, output.seek(0, os.SEEK_END) - size))
        end = secrets.redact_bytes(output.read(size))[-OUTPUT_BYTES:].decode(errors="replace")
    return {"command": check["argv"][-1], "exit_code": exit_code, "output": end}
