"""Whether a product works with Roost, judged from its version, its files and what has connected."""

import os
from datetime import datetime

from ..protocol import Json, RoostError
from . import plans, versions
from .documents import Document
from .installation import Installation

BROKEN = ("too_old", "unreadable", "outdated", "disabled")
_ROUTES = ("hooks", "tools")


def examine(installation: Installation, contacts: list[Json]) -> Json:
    """`status` is `not_set_up`, one of BROKEN, `not_connected` or `working`."""
    record, notes = installation.record(), list(installation.layout.limits)
    connected: Json = dict.fromkeys(_ROUTES) | {
        contact["route"]: contact["at"]
        for contact in contacts
        if contact["product"] == installation.product
        and datetime.fromisoformat(contact["at"]).timestamp() > record.get("at", 0)
    }
    is_set_up = bool(record)
    try:
        is_set_up = is_set_up or bool(installation.plan(remove=True))
        changes = installation.plan(remove=False)
        notes += [f"{each.path} is your own, so Roost's is left out." for each in changes if each.action == "skip"]
        stale = [change.path for change in changes if change.action != "skip"]
        documents = {each.path: plans.load(each)[1] for each in installation.layout.settings}
        status, faults = _judge(installation, documents, is_set_up, stale, connected)
        notes += _ask(installation, "warnings", documents)
    except RoostError as error:
        status, faults = "unreadable", [(error.message, f"Then run `roost setup {installation.product}`.")]
    program = installation.program
    found = versions.examine(installation.product, program) if program else versions.Finding()
    if found.problem:
        status, faults = "too_old", [(found.problem, "Upgrade it."), *faults]
    return {
        "product": installation.product,
        "program": program,
        "version": found.version,
        "folder": installation.layout.folder,
        "set_up": is_set_up,
        "status": status,
        "connected": connected,
        "faults": [{"problem": problem, "next_step": next_step} for problem, next_step in faults],
        "limits": [*notes, found.remark] if found.remark else notes,
    }


def _ask(installation: Installation, question: str, documents: dict[str, Document]) -> list[str]:
    """A product's module may have `warnings`, and `gaps`: what its present entries leave unguarded."""
    return list(getattr(installation.module, question, lambda _: ())(documents))


def _judge(
    installation: Installation, documents: dict[str, Document], is_set_up: bool, stale: list[str], connected: Json
) -> tuple[str, list[tuple[str, str]]]:
    layout, set_up = installation.layout, f"Run `roost setup {installation.product}`."
    if not is_set_up:
        return "not_set_up", [("It does not know of Roost.", set_up)] if installation.program else []
    if stale:
        gone = [path for path in installation.record().get("programs", []) if not os.path.exists(path)]
        changed = f"Roost's entries are missing, changed or from another install in {', '.join(stale)}."
        if gone:
            return "outdated", [(f"It runs {gone[0]}, which is gone.", set_up)]
        gaps = [(f"A new set-up would also guard {gap}.", set_up) for gap in _ask(installation, "gaps", documents)]
        return "outdated", [*gaps, (changed, set_up)]
    if found := list(installation.module.obstacles(documents)):
        return "disabled", found
    if silent := [route for route in _ROUTES if not connected[route]]:
        return "not_connected", [(f"Its {' and '.join(silent)} have not connected since the set-up.", layout.next_step)]
    return "working", []
