"""`roost setup`."""

import click

from ...peers.protocol import Json, RoostError
from ...peers.protocol.products import PRODUCTS
from ...peers.setup.installation import Installation, everywhere
from ..declare import command
from ..shell import Shell


@command(None)
@click.argument("product", type=click.Choice(list(PRODUCTS)), required=False, metavar="[PRODUCT]")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--remove", is_flag=True, help="Undo the set-up.")
def setup(shell: Shell, product: str | None, dry_run: bool, remove: bool) -> int:
    """Add Roost's hooks, tools and commands to an agent product.

    PRODUCT is {products}. Without it, each one that is on PATH is set up.
    """
    names = [product] if product else list(PRODUCTS)
    if remove:
        chosen = [each for name in names for each in everywhere(name, shell.home)[: 1 if product else None]]
    else:
        chosen = [each for name in names if (each := Installation(name, shell.home)).program or product]
    if not chosen:
        raise RoostError(
            "NOT_FOUND",
            f"None of {', '.join(PRODUCTS)} is on PATH. Name one to set it up anyway: `roost setup {names[0]}`.",
        )
    results = [carry_out(each, remove=remove, dry_run=dry_run) for each in chosen]
    if product and (error := results[0]["error"]):
        raise RoostError(error["code"], error["message"])
    shell.report(results, lambda _: "\n".join(describe(each) for each in results))
    return int(any(each["error"] for each in results))


*_others, _last = PRODUCTS
setup.help = str(setup.help).format(products=f"{', '.join(_others)} or {_last}")


def carry_out(installation: Installation, *, remove: bool, dry_run: bool = False) -> Json:
    """A failure is part of the result, so that it holds up no other product."""
    changes, error = [], None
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


def describe(result: Json) -> str:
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
