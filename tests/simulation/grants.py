"""Resources: commands and peers that ask for them, and who believes that it holds what."""

from collections import Counter
from dataclasses import dataclass

from .invariants import CAPACITY, GRANT, STORED, require
from .link import Link
from .world import CAPACITIES

_REFUSALS = ("DEADLOCK", "REFUSED")


@dataclass
class Holder:
    id: str
    units: dict
    ports: list
    may_borrow: bool
    """It may be passing through a grant around it, so its units cannot be counted."""
    lasts: object


class Grants:
    def __init__(self, world):
        self._world = world
        self._holders = []
        world.audit.judges["resource_requests"].append(self._judge)

    def _judge(self, change):
        for holder in self._holders if change.old == "granted" else ():
            require(holder.id != change.subject or not holder.lasts(), GRANT, holder, "became", change.new)

    def some_units(self):
        random = self._world.random
        names = random.sample(list(CAPACITIES), random.choice((1, 1, 2)))
        return {name: random.randint(1, CAPACITIES[name]) for name in names}

    def hold(self, id, units, env, lasts, *, may_borrow):
        ports = env.get("ROOST_RESOURCE_PORT", "").replace(",", " ").split() if "port" in units else []
        holder = Holder(id, units, ports, may_borrow, lasts)
        found = self._world.server.stored("SELECT state FROM resource_requests WHERE id = ?", int(id[1:]))
        require(found == [("granted",)], STORED, holder, "is", found)
        require(len(set(ports)) == units.get("port", 0), CAPACITY, holder)
        self._holders = [*(each for each in self._holders if each.lasts()), holder]
        counted = [each for each in self._holders if not each.may_borrow]
        used = sum((Counter(each.units) + Counter(each.ports) for each in counted), Counter())
        require(all(total <= CAPACITIES.get(name, 1) for name, total in used.items()), CAPACITY, counted)
        self._world.seen["grant inside a grant"] += may_borrow

    def _acquire(self, link, units, **params):
        """A granted request, or None."""
        world, grants = self._world, link.process.env.get("ROOST_GRANTS", "")
        request = yield from link.attempt(
            "resources.request", "SANDBOXED", *_REFUSALS, resources=units, grants=grants, **params
        )
        patience = {"wait": world.random.choice((None, None, 1)), "news": world.chance(0.5)}
        while request and request["state"] == "waiting":
            request = yield from link.attempt("resources.wait", *_REFUSALS, id=request["id"], **patience)
            if patience["wait"]:
                break
        if request and request["state"] == "waiting":
            request = yield from link.attempt("resources.step_aside", *_REFUSALS, id=request["id"])
        return request if request and request["state"] == "granted" else None

    def hold_as_peer(self, session):
        units, is_held = self.some_units(), True
        if request := (yield from self._acquire(session.link, units)):
            self.hold(request["id"], units, request["env"], lambda: is_held and session.lasts, may_borrow=False)
            yield from self._world.linger(6)
            is_held = False
            yield from session.link.ask("resources.release", which=request["id"])

    def cancel_a_request(self, link):
        """As the person."""
        waiting = [request for resource in (yield from link.ask("resources.list")) for request in resource["queue"]]
        if waiting:
            yield from link.attempt("resources.cancel", "INVALID_STATE", which=self._world.random.choice(waiting)["id"])

    def start_command(self, parent):
        """`roost run`. Gives its process."""
        wrapper = self._world.machine.spawn("run", parent)
        self._world.start(wrapper, self._wrap(wrapper))
        return wrapper

    def _wrap(self, wrapper):
        world, units, link = self._world, self.some_units(), Link(self._world, wrapper)
        command, request = world.machine.spawn("command", wrapper), None

        def body():
            yield lambda: request or not wrapper.alive
            if request:
                yield from self._command(command)

        world.start(command, body())
        if not (request := (yield from self._acquire(link, units, pid=command.pid, purpose="make"))):
            return
        if command.alive:
            self._begin(command, request, units)
        yield lambda: not command.alive
        yield from link.ask("resources.ended", id=request["id"], killed=command.killed)

    def _begin(self, command, request, units):
        living, mark = self._world.machine.living, request["env"]["ROOST_GRANTS"]

        def lasts():
            family = (each for each in living.values() if each.session == command.session)
            survives = command.killed and any(mark in each.env.get("ROOST_GRANTS", "").split() for each in family)
            self._world.seen["survivor held a grant"] += survives
            return command.alive or survives

        may_borrow = "ROOST_GRANTS" in command.env or command.heritage.get("may_borrow", False)
        command.env["ROOST_GRANTS"] = f"{command.env.get('ROOST_GRANTS', '')} {mark}".strip()
        self.hold(request["id"], units, request["env"], lasts, may_borrow=may_borrow)

    def _command(self, command):
        world = self._world
        if world.risk(0.4):
            world.start(world.machine.spawn("compiler", command), world.linger(12))
        yield from world.linger()
        if world.risk(0.25):
            inner = self.start_command(command)
            yield lambda: not inner.alive
        if world.risk(0.15):
            world.machine.end(command, killed=True)
