"""`roost doctor`."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor

from ...peers import lifecycle
from ...peers.protocol import Json, RoostError
from ...peers.protocol.home import Home
from ...peers.protocol.products import PRODUCTS
from ...peers.setup import health, versions
from ...peers.setup.installation import everywhere
from ..declare import command
from ..shell import Shell
from .extensions import describe_problem, troubled


@command(None)
def doctor(shell: Shell) -> int:
    """Say what works and what does not: Roost itself, git, providers, MCP servers and each agent product.

    A product is working only once its hooks and its tools have both connected. Programs are asked for their versions,
    providers for their lists of models, and each configured MCP server is started once. The exit status is 1 if
    anything is broken, apart from a product that was not set up.
    """
    home = {"path": shell.home.path, "problem": _home_problem(shell.home)}
    daemon, problems, contacts, runners = {"running": False, "problem": None}, [], [], {}
    extensions: list[Json] = []
    database: Json | None = None
    own_agent: Json = {"providers": [], "mcp_servers": []}
    try:
        problems += shell.run(shell.link.connect()).get("warnings", [])
        daemon |= lifecycle.status(shell.home)
        database = shell.call(rpc.database.check())
        extensions = troubled(shell)
        contacts = shell.call(rpc.products.contacts())
        runners = _runners(shell)
        own_agent = _own_agent(shell)
    except RoostError as error:
        if error.code != "INVALID_CONFIG":
            daemon["problem"] = error.message
        else:
            daemon |= lifecycle.status(shell.home)
            problems = problems or [error.message]
    try:
        with ThreadPoolExecutor(len(PRODUCTS)) as threads:  # Some products take seconds to give their version.
            products = list(threads.map(lambda name: _product(name, shell.home, contacts, runners.get(name)), PRODUCTS))
    except RoostError as error:  # The home's record of set-ups cannot be read.
        products, home["problem"] = [], home["problem"] or error.message
    git = _git()
    parts = [home, daemon, database or {}, git, *own_agent["providers"], *own_agent["mcp_servers"]]
    is_broken = (
        problems
        or any(part.get("problem") for part in parts)
        or any(each["status"] == "broken" for each in extensions)
        or any(each["set_up"] and each["status"] in health.BROKEN for each in products)
        or any(each["runner"] and each["runner"]["problem"] for each in products)
    )
    result = {
        "ok": not is_broken,
        "home": home,
        "daemon": daemon,
        "configuration": {"problems": problems},
        "database": database,
        "git": git,
        "extensions": {"problems": extensions},
        **own_agent,
        "products": products,
    }
    shell.report(result, _describe)
    return int(not result["ok"])


def _home_problem(home: Home) -> str | None:
    """Found by writing, since permissions say nothing of a full disk. A daemon that is running may not have noticed."""
    nearest = home.path
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    advice = "Mend that, or set ROOST_HOME to a folder of your own."
    for folder in (nearest, *filter(os.path.lexists, [home.run_logs])):
        try:
            with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
                probe.write(b"\n")
        except OSError as error:
            return f"{home.path} cannot be written ({folder}: {error.strerror}). {advice}"
    for file in (home.database, home.log):
        if os.path.exists(file) and not os.access(file, os.W_OK):
            return f"{file} cannot be written. {advice}"
    return None


def _git() -> Json:
    if path := shutil.which("git"):
        return versions.examine("git", path)._asdict()
    return versions.Finding(remark="It is not on PATH. Worktrees and the guard for uncommitted work need it.")._asdict()


def _own_agent(shell: Shell) -> Json:
    dependencies = shell.call(rpc.agents.dependencies())
    providers = [{"name": "settings", "problem": problem}] if (problem := dependencies["provider_problem"]) else []
    if not (dependencies["endpoints"] or dependencies["servers"]):
        return {"providers": providers, "mcp_servers": []}
    import trio

    from ...peers.agent import checkup

    found = trio.run(checkup.run, shell.link, dependencies)
    return {
        "providers": providers + [each._asdict() for each in found.providers],
        "mcp_servers": [each._asdict() for each in found.servers],
    }


def _runners(shell: Shell) -> Json:
    packages = {each["runner"]: each["package"] for each in shell.call(rpc.runners.packages())}
    return {
        each["name"]: {
            "program": each["command"][0],
            "path": shutil.which(each["command"][0], path=each["path"]),
            "package": packages.get(each["name"]),
        }
        for each in shell.call(rpc.runners.list())
    }


def _product(name: str, home: Home, contacts: list[Json], runner: Json | None) -> Json:
    here, *others = everywhere(name, home)
    if runner:
        program = os.path.basename(runner["program"])
        is_adapter = runner["path"] and program != name and program in versions.SUPPORT
        runner = runner | (versions.examine(program, runner["path"]) if is_adapter else versions.Finding())._asdict()
    return health.examine(here, contacts) | {"elsewhere": [each.layout.folder for each in others], "runner": runner}


def _describe(result: Json) -> str:
    daemon, problems, git = result["daemon"], result["configuration"]["problems"], result["git"]
    lines = [f"Home: {problem}"] if (problem := result["home"]["problem"]) else []
    if daemon["problem"]:
        lines.append(f"Daemon: {daemon['problem']}")
    else:
        lines.append(f"Daemon: running, version {daemon['version']}, pid {daemon['pid']}")
        lines += [f"Configuration: {problem}" for problem in problems or ["valid"]]
    if database := result["database"]:
        state = database["problem"] or f"sound. Newest backup: {database['backup'] or 'none yet'}"
        lines.append(f"Database: {state}")
    lines.append(f"Git: {git['problem'] or git['remark'] or 'version ' + git['version']}")
    lines += [f"Extension: {describe_problem(each)}" for each in result["extensions"]["problems"]]
    lines += [f"Provider {each['name']}: {each['problem'] or 'reachable'}" for each in result["providers"]]
    lines += [f"MCP server {each['name']}: {each['problem'] or 'working'}" for each in result["mcp_servers"]]
    return "\n".join([*lines, *map(_describe_product, result["products"])])


def _describe_product(product: Json) -> str:
    status = product["status"].replace("_", " ") + ("" if product["program"] else ", and not on PATH")
    lines = [f"{PRODUCTS[product['product']].title}: {status}"]
    lines += [f"{fault['problem']} {fault['next_step']}" for fault in product["faults"]]
    lines += [f"Set up in {folder}, which this shell's variables do not name." for folder in product["elsewhere"]]
    runner = product["runner"]
    if product["program"] or product["set_up"]:
        lines += product["limits"]
        if runner and runner["path"]:
            lines.append(f"As a teammate it runs {runner['path']}.")
        elif runner:
            lines.append(f"As a teammate it needs {runner['program']}: `npm install -g {runner['package']}`.")
    if runner and (finding := runner["problem"] or runner["remark"]):
        lines.append(finding)
    return "\n  ".join(lines)
