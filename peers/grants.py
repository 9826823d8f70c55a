"""Waiting for a grant, for the shell and the Python client alike."""

import math
import os
import time
from collections.abc import Callable
from typing import Any

from .flow import Flow
from .link import Link
from .protocol import GRANTS_VARIABLE, RoostError


def usual_wait(link: Link) -> Flow[float]:
    setting = yield from link.call("config.get", {"key": "sessions.communication.resource_wait_timeout_ms"})
    return setting["value"] / 1000


def acquire(
    link: Link, timeout: float | None, waiting: Callable[[dict[str, Any]], None] | None = None, **asked: Any
) -> Flow[dict[str, Any]]:
    """A granted request. `waiting` is given the request at once, and again when there is news of it."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    request = yield from link.call("resources.request", {**asked, "grants": os.environ.get(GRANTS_VARIABLE, "")})
    try:
        while request["state"] == "waiting" and (left := deadline - time.monotonic()) > 0:
            if waiting:
                waiting(request)
            try:
                request = yield from link.call(
                    "resources.wait",
                    {"id": request["id"], "news": bool(waiting), "wait": None if timeout is None else left},
                )
            except RoostError as error:
                if error.code != "TIMED_OUT":
                    raise
    except (RoostError, GeneratorExit):
        raise
    except BaseException:
        # Or a process that lives on would later be given a grant that it knows nothing of.
        left_behind = yield from _step_aside(link, request)
        if left_behind["state"] == "granted" and not asked.get("pid"):
            yield from link.call("resources.release", {"which": request["id"]}, outwait_stop=False)
        raise
    if request["state"] == "away":
        raise RoostError("REFUSED", f"The process of {request['id']} was killed while it waited.")
    if request["state"] == "waiting":
        request = yield from _step_aside(link, request)
    if request["state"] != "granted":
        raise RoostError("TIMED_OUT", f"Not granted in time: {request['reason']}. Asking again keeps the place.")
    return request


def _step_aside(link: Link, request: dict[str, Any]) -> Flow[dict[str, Any]]:
    try:
        return (yield from link.call("resources.step_aside", {"id": request["id"]}, outwait_stop=False))
    except RoostError as error:
        if error.code != "DAEMON_STOPPED":
            raise
        return request
