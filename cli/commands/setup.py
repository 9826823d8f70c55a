"""`roost setup`: connecting agent products to Roost."""

from collections.abc import Sequence
from typing import TypedDict

import click

from ...peers.protocol import RoostError
from ...peers.protocol.products import PRODUCTS
from ...peers.setup.installation import Installation, everywhere
from ..declare import command
from ..shell import Shell


class _FileChange(TypedDict):
    path: str
    action: str
    entries: Sequence[str]


class _Error(TypedDict):
    code: str
    message: str


class SetupResult(TypedDict):
    """What setting up one product, or undoing that, has done. It is also the form that --json prints."""

    product: str
    remove: bool
    dry_run: bool
    changed: bool
    files: list[_FileChange]
    next_step: str | None
    error: _Error | None


@command(None)
@click.argument("product", type=click.Choice(list(PRODUCTS)), required=False, metavar="[PRODUCT]")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--remove", is_flag=True, help="Undo the set-up.")
def setup(shell: Shell, product: str | None, dry_run: bool, remove: bool) -> int:
    """Add Roost's hooks, tools and commands to an agent product.

    PRODUCT is {products}. Without it, each one that is on PATH is set up.
    """
    installations = _choose(shell, product, remove=remove)
    if not installations:
        example = f"roost setup {next(iter(PRODUCTS))}"
        raise RoostError(
            "NOT_FOUND", f"None of {', '.join(PRODUCTS)} is on PATH. Name one to set it up anyway: `{example}`."
        )
    results = [apply_setup(installation, remove=remove, dry_run=dry_run) for installation in installations]
    if product and (error := results[0]["error"]):
        raise RoostError(error["code"], error["message"])
    shell.report(results, "\n".join(map(describe_setup, results)))
    return 1 if any(result["error"] for result in results) else 0


*_others, _last = PRODUCTS
setup.help = str(setup.help).format(products=f"{', '.join(_others)} or {_last}")


def _choose(shell: Shell, product: str | None, *, remove: bool) -> list[Installation]:
    """Return the installations to act on: the named product's, or else those of all the products on PATH.

    A removal that names no product covers every folder in which any product was set up.
    """
    if product and remove:
        return everywhere(product, shell.home)[:1]
    if product:
        return [Installation(product, shell.home)]
    if remove:
        return [installation for name in PRODUCTS for installation in everywhere(name, shell.home)]
    installations = [Installation(name, shell.home) for name in PRODUCTS]
    return [installation for installation in installations if installation.program]


def apply_setup(installation: Installation, *, remove: bool, dry_run: bool = False) -> SetupResult:
    """Set one product up, or undo that. An error becomes part of the result, so that it holds up no other product."""
    changes = []
    error: _Error | None = None
    try:
        if dry_run:
            changes = installation.plan(remove=remove)
        else:
            changes = installation.remove() if remove else installation.add()
    except RoostError as failure:
        error = {"code": failure.code, "message": failure.message}
    is_changed = any(change.action != "skip" for change in changes)
    return {
        "product": installation.product,
        "remove": remove,
        "dry_run": dry_run,
        "changed": is_changed,
        "files": [{"path": each.path, "action": each.action, "entries": each.entries} for each in changes],
        "next_step": installation.layout.next_step if is_changed and not (remove or dry_run) else None,
        "error": error,
    }


def describe_setup(result: SetupResult) -> str:
    """Describe one product's set-up or removal: the outcome, each file that changed, and what to do next."""
    if result["error"]:
        outcome = result["error"]["message"]
    elif not result["changed"]:
        outcome = "nothing to remove." if result["remove"] else "already set up."
    elif result["dry_run"]:
        outcome = "nothing was changed. Without --dry-run:"
    else:
        outcome = "removed." if result["remove"] else "set up."
    lines = [f"{PRODUCTS[result['product']].title}: {outcome}"]
    for file in result["files"]:
        lines += [f"  {file['action']:<7}{file['path']}", *(f"           {entry}" for entry in file["entries"])]
    if result["next_step"]:
        lines.append(f"  {result['next_step']} `roost doctor` then says whether it has connected.")
    return "\n".join(lines)
