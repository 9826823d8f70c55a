"""The rule of who gets what, under seeded histories of requests and releases."""

import random

from roost.daemon.resources.fairness import Ask, Need, plan

HISTORIES = 1500


def units(asks, resource):
    return sum(need.units for ask in asks for need in ask.needs if need.resource == resource)


def fits(ask, beside):
    return all(not need.units or units([ask, *beside], need.resource) <= need.capacity for need in ask.needs)


def pinned(held, waiting):
    return [grant for grant in held if any(grant.id in ask.within for ask in waiting)]


def some_order_serves(held, waiting):
    """By trying every order, in which each holder leaves as soon as nothing inside it waits."""
    return not waiting or any(
        fits(ask, pinned(held, waiting)) and some_order_serves(held, [other for other in waiting if other != ask])
        for ask in waiting
    )


class History:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.capacities = [self.random.randint(1, 4) for _ in range(self.random.randint(1, 3))]
        self.held, self.waiting, self.refused, self.overtakes = [], [], 0, 0

    def arrive(self, id):
        names = self.random.sample(range(len(self.capacities)), self.random.randint(1, len(self.capacities)))
        within = frozenset()
        if self.held and self.random.random() < 0.5:
            parent = self.random.choice(self.held)
            within = parent.within | {parent.id}
        least = 0 if within else 1
        needs = [Need(name, self.random.randint(least, self.capacities[name]), self.capacities[name]) for name in names]
        self.waiting.append(Ask(id, needs, within))
        self.settle()

    def release_one(self):
        able = [grant for grant in self.held if grant not in pinned(self.held, self.waiting)]
        assert able or not (self.held or self.waiting), "nobody can move, and nobody was refused"
        if able:
            self.held.remove(self.random.choice(able))
            self.settle()

    def settle(self):
        outcome = plan(self.held, self.waiting)
        by_id = {ask.id: ask for ask in self.held + self.waiting}
        self.held += [by_id[id] for id in outcome.granted]
        self.waiting = [ask for ask in self.waiting if ask.id not in outcome.granted]
        assert all(units(self.held, name) <= capacity for name, capacity in enumerate(self.capacities))

        for cycle in outcome.deadlocks:
            assert not some_order_serves(self.held, [ask for ask in self.waiting if ask.within])
            for link, following in zip(cycle, cycle[1:] + cycle[:1], strict=True):
                assert units([by_id[link.waiter]], link.resource) and units([by_id[link.holder]], link.resource)
                assert link.holder in by_id[following.waiter].within
            self.waiting.remove(by_id[cycle[0].waiter])
            self.refused += 1

        for granted in map(by_id.get, outcome.granted):
            earlier = [ask for ask in self.waiting if ask.id < granted.id]
            if not fits(granted, [ask for ask in self.held if ask.id < granted.id] + earlier):
                assert granted.within, "it took units that an earlier request is waiting for"
                self.overtakes += 1
        assert not (self.waiting and fits(self.waiting[0], self.held)), "the first in the queue waits for nothing"


def test_capacity_is_never_exceeded_and_each_request_is_granted_in_turn_or_refused_as_a_true_deadlock():
    histories = [History(seed) for seed in range(HISTORIES)]
    for history in histories:
        for id in range(14):
            history.arrive(id)
            while history.random.random() < 0.4:
                history.release_one()
        while history.held or history.waiting:
            history.release_one()
    assert any(history.refused for history in histories) and any(history.overtakes for history in histories)
