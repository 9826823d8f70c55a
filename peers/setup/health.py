"""Whether a product works with Roost, judged from its version, its files and what has connected."""

import os
from datetime import datetime
from typing import Literal, TypedDict

from .. import rpc
from ..protocol import RoostError
from ..protocol.products import PRODUCTS
from . import plans, versions
from .installation import Installation
from .interface import Documents, Fault

Status = Literal["not_set_up", "too_old", "unreadable", "outdated", "disabled", "not_connected", "working"]
BROKEN = ("too_old", "unreadable", "outdated", "disabled")

_CANNOT_WAKE = "It cannot be woken: mail waits for its next turn."
_CANNOT_ASK = "It cannot put Roost's question to you, so a step that needs your word is denied, with the way forward."


class ShownFault(TypedDict):
    problem: str
    next_step: str


class ProductHealth(TypedDict):
    """One product's part of the result of `roost doctor`."""

    product: str
    program: str | None
    version: str | None
    folder: str
    set_up: bool
    status: Status
    connected: dict[str, str | None]
    """When its `hooks` and its `tools` last connected, if they have since the set-up."""
    faults: list[ShownFault]
    limits: list[str]


def examine(installation: Installation, contacts: list[rpc.Contact]) -> ProductHealth:
    """Work out a product's part of `roost doctor`: its version, whether it is set up and works, and what to fix.

    `contacts` are the daemon's notes of when each product last connected.
    """
    limits, connected = _limits(installation), _connected_since_setup(installation, contacts)
    is_set_up = bool(installation.record())
    try:
        is_set_up = is_set_up or bool(installation.plan(remove=True))
        changes = installation.plan(remove=False)
        limits += [f"{each.path} is your own, so Roost's is left out." for each in changes if each.action == "skip"]
        stale_files = [change.path for change in changes if change.action != "skip"]
        documents = {each.path: plans.load(each).document for each in installation.layout.settings}
        status, faults = _judge(installation, documents, is_set_up, stale_files, connected)
        limits += installation.setup.warnings(documents)
    except RoostError as error:
        status, faults = "unreadable", [Fault(error.message, f"Then run `roost setup {installation.product}`.")]
    program = installation.program
    finding = versions.examine(installation.product, program) if program else versions.Finding()
    if finding.problem:
        status, faults = "too_old", [Fault(finding.problem, "Upgrade it."), *faults]
    if finding.remark:
        limits.append(finding.remark)
    return {
        "product": installation.product,
        "program": program,
        "version": finding.version,
        "folder": installation.layout.folder,
        "set_up": is_set_up,
        "status": status,
        "connected": connected,
        "faults": [{"problem": fault.problem, "next_step": fault.next_step} for fault in faults],
        "limits": limits,
    }


def _limits(installation: Installation) -> list[str]:
    """What Roost cannot do in a product, however it is set up."""
    product, limits = PRODUCTS[installation.product], []
    if not product.woken_by:
        limits.append(_CANNOT_WAKE)
    if not product.can_ask:
        limits.append(_CANNOT_ASK)
    return [*limits, *installation.layout.limits]


def _connected_since_setup(installation: Installation, contacts: list[rpc.Contact]) -> dict[str, str | None]:
    """When the product's hooks and its MCP tools last reached the daemon. None for those not seen since the set-up."""
    record = installation.record()
    set_up_at = record.get("at", 0) if record else 0
    connected: dict[str, str | None] = {"hooks": None, "tools": None}
    for contact in contacts:
        if contact["product"] == installation.product and datetime.fromisoformat(contact["at"]).timestamp() > set_up_at:
            connected[contact["route"]] = contact["at"]
    return connected


def _judge(
    installation: Installation,
    documents: Documents,
    is_set_up: bool,
    stale_files: list[str],
    connected: dict[str, str | None],
) -> tuple[Status, list[Fault]]:
    """Decide the status that `roost doctor` shows for a product whose files can be read, and list its faults.

    `stale_files` are the files that a new set-up would change. `connected` says when its hooks and its tools reached
    the daemon, with None for those that have not since the set-up.
    """
    run_setup = f"Run `roost setup {installation.product}`."
    if not is_set_up:
        return "not_set_up", [Fault("It does not know of Roost.", run_setup)] if installation.program else []
    if stale_files:
        problems = _why_outdated(installation, documents, stale_files)
        return "outdated", [Fault(problem, run_setup) for problem in problems]
    if obstacles := list(installation.setup.obstacles(documents)):
        return "disabled", obstacles
    if silent := [route for route, at in connected.items() if not at]:
        problem = f"Its {' and '.join(silent)} have not connected since the set-up."
        return "not_connected", [Fault(problem, installation.layout.next_step)]
    return "working", []


def _why_outdated(installation: Installation, documents: Documents, stale_files: list[str]) -> list[str]:
    """Explain, for `roost doctor`, why `roost setup` must be run again for a product.

    Either its settings run a program that no longer exists, or `stale_files` differ from what a set-up would write now.
    In that case, the sentences also name what the older hooks fail to check.
    """
    record = installation.record()
    for program in record.get("programs", []) if record else []:
        if not os.path.exists(program):
            return [f"It runs {program}, which is gone."]
    gaps = [f"A new set-up would also guard {gap}." for gap in installation.setup.gaps(documents)]
    return [*gaps, f"Roost's entries are missing, changed or from another install in {', '.join(stale_files)}."]
