"""`roost doctor`."""

import shutil

from ...peers import lifecycle
from ...peers.products import PRODUCTS
from ...peers.protocol import Json, RoostError
from ...peers.setup import health
from ...peers.setup.installation import everywhere
from ..declare import command
from ..shell import Shell
from .extensions import describe_problem, troubled


@command(None)
def doctor(shell: Shell) -> int:
    """Say what works and what does not, for the daemon and each agent product.

    A product is working only once its hooks and its tools have both connected. The exit status is 1 if the daemon, the
    database, the configuration, an extension or a product that was set up is broken.
    """
    daemon, problems, contacts, runners = {"running": False, "problem": None}, [], [], {}
    extensions: list[Json] = []
    database: Json | None = None
    try:
        problems += shell.run(shell.link.connect()).get("warnings", [])
        daemon |= lifecycle.status(shell.home)
        database = shell.call("database.check")
        extensions = troubled(shell)
        contacts = shell.call("products.contacts")
        runners = _runners(shell)
    except RoostError as error:
        if error.code != "INVALID_CONFIG":
            daemon["problem"] = error.message
        else:
            daemon |= lifecycle.status(shell.home)
            problems = problems or [error.message]
    products = []
    for name in PRODUCTS:
        here, *others = everywhere(name, shell.home)
        elsewhere = [each.layout.folder for each in others]
        products.append(health.examine(here, contacts) | {"elsewhere": elsewhere, "runner": runners.get(name)})
    is_broken = daemon["problem"] or problems or any(p["set_up"] and p["status"] in health.BROKEN for p in products)
    is_broken = is_broken or any(each["status"] == "broken" for each in extensions)
    is_broken = is_broken or (database and database["problem"])
    result = {"ok": not is_broken, "daemon": daemon, "configuration": {"problems": problems}, "products": products}
    shell.report(result | {"database": database, "extensions": {"problems": extensions}}, _describe)
    return int(not result["ok"])


def _runners(shell: Shell) -> Json:
    packages = {each["runner"]: each["package"] for each in shell.call("runners.packages")}
    return {
        each["name"]: {
            "program": each["command"][0],
            "path": shutil.which(each["command"][0], path=each["path"]),
            "package": packages.get(each["name"]),
        }
        for each in shell.call("runners.list")
    }


def _describe(result: Json) -> str:
    daemon, problems = result["daemon"], result["configuration"]["problems"]
    if daemon["problem"]:
        lines = [f"Daemon: {daemon['problem']}"]
    else:
        lines = [f"Daemon: running, version {daemon['version']}, pid {daemon['pid']}"]
        lines += [f"Configuration: {problem}" for problem in problems or ["valid"]]
    if database := result["database"]:
        state = database["problem"] or f"sound. Newest backup: {database['backup'] or 'none yet'}"
        lines.append(f"Database: {state}")
    lines += [f"Extension: {describe_problem(each)}" for each in result["extensions"]["problems"]]
    return "\n".join([*lines, *map(_describe_product, result["products"])])


def _describe_product(product: Json) -> str:
    status = product["status"].replace("_", " ") + ("" if product["program"] else ", and not on PATH")
    lines = [f"{PRODUCTS[product['product']]}: {status}"]
    lines += [f"{fault['problem']} {fault['next_step']}" for fault in product["faults"]]
    lines += [f"Set up in {folder}, which this shell's variables do not name." for folder in product["elsewhere"]]
    if product["program"] or product["set_up"]:
        lines += product["limits"]
        if (runner := product["runner"]) and runner["path"]:
            lines.append(f"As a teammate it runs {runner['path']}.")
        elif runner:
            lines.append(f"As a teammate it needs {runner['program']}: `npm install -g {runner['package']}`.")
    return "\n  ".join(lines)
