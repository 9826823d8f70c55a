"""Calling the person to a notice, as `sessions.alert` says."""

import contextlib
import html
import os
import subprocess
import sys
from typing import Any

from ..peers.flow import Flow
from ..peers.link import Link
from ..peers.protocol import RoostError
from . import output

_NOTIFIER_SECONDS = 3
_SHOWN_CHARACTERS = 200
_APPLESCRIPT = 'on run argv\ndisplay notification (item 1 of argv) with title "Roost"\nend run'


def alert(link: Link, notice: dict[str, Any]) -> Flow[None]:
    try:
        way = (yield from link.call("config.get", {"key": "sessions.alert"}))["value"]
    except RoostError:  # The notice may be about the configuration.
        way = "bell"
    beginning = output.fitted(" ".join(notice["text"].split()), _SHOWN_CHARACTERS)
    text = f"{link.welcome['project']} {notice['id']}: {beginning}"
    if way == "off" or (way == "desktop" and (yield lambda: _on_the_desktop(output.harmless(text)))):
        return
    if os.isatty(2):
        os.write(2, b"\a")


def _on_the_desktop(text: str) -> bool:
    if sys.platform == "darwin":
        command = ["osascript", "-e", _APPLESCRIPT, "--", text]
    else:  # It reads markup and backslash escapes in a body.
        command = ["notify-send", "--", "Roost", html.escape(text, quote=False).replace("\\", "\\\\")]
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_NOTIFIER_SECONDS)
        return done.returncode == 0
    return False
