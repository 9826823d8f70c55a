"""Getting the person's attention for a notice, with the terminal's bell or a desktop notification."""

import contextlib
import html
import os
import subprocess
import sys

from ..peers import rpc
from ..peers.flow import Flow
from ..peers.link import Link
from ..peers.protocol import RoostError
from . import output

_NOTIFIER_SECONDS = 3
_SHOWN_CHARACTERS = 200
_APPLESCRIPT = 'on run argv\ndisplay notification (item 1 of argv) with title "Roost"\nend run'


def alert(link: Link, notice_id: str, text: str) -> Flow[None]:
    """Alert the person as the setting `sessions.alert` says. If a desktop notification fails, ring the bell."""
    try:
        kind = (yield from link.call(rpc.config.get(key="sessions.alert")))["value"]
    except RoostError:  # The notice may be about a broken configuration.
        kind = "bell"
    if kind == "off":
        return
    if kind == "desktop":
        beginning = output.truncated(" ".join(text.split()), _SHOWN_CHARACTERS)
        body = output.sanitized(f"{link.welcome['project']} {notice_id}: {beginning}")
        was_shown = yield lambda: _notify_desktop(body)
        if was_shown:
            return
    if os.isatty(2):
        os.write(2, b"\a")


def _notify_desktop(text: str) -> bool:
    """Show a desktop notification, and return whether that worked."""
    if sys.platform == "darwin":
        command = ["osascript", "-e", _APPLESCRIPT, "--", text]
    else:  # notify-send interprets markup and backslash escapes in a body.
        command = ["notify-send", "--", "Roost", html.escape(text, quote=False).replace("\\", "\\\\")]
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_NOTIFIER_SECONDS)
        return done.returncode == 0
    return False
