"""Mail: those who send and read it, and what each of them was told."""

import math
from dataclasses import dataclass, field

from .invariants import LEASE, ORDER, RECEIPT, RETRY, STORED, require


@dataclass
class Letter:
    text: str
    to: str
    sender: str
    """One link's letters are sent one after another."""
    place: int
    ttl: float
    stored_at: float = 0
    id: str | None = None
    states: list = field(default_factory=list)
    """Those that were committed, ending in None once it is pruned."""
    reader: object = None
    passed_on: bool = False
    answered: bool = False
    acknowledged_at: float = math.inf
    """The step at which a reader heard that its acknowledgement was stored."""
    has_receipt: bool = False


@dataclass(eq=False)
class Reader:
    token: str
    lasts: object


class Mail:
    def __init__(self, world):
        self._world = world
        self._letters, self._by_id, self._undelivered = {}, {}, {}
        world.audit.judges["messages"].append(self._judge)

    def _judge(self, change):
        world = self._world
        if not change.old:
            require(change.subject not in self._by_id, STORED, change, "has the id of an earlier message")
            self._by_id[change.subject] = self._letters.get(change.detail)
        if not (letter := self._by_id[change.subject]):
            return
        letter.id = change.subject
        letter.states.append(change.new)
        is_proven = {
            "delivered": world.was_intended("read", letter.to, since=math.inf),
            "consumed": letter.passed_on,
            "replied": letter.answered,
            "expired": world.machine.wall() >= letter.stored_at + letter.ttl,
        }
        require(is_proven.get(change.new, True), RECEIPT, letter)
        queue = self._undelivered.setdefault((letter.sender, letter.to), [])
        if change.new == "accepted":
            letter.stored_at = world.machine.wall()
            queue.append(letter)
        elif change.old == "accepted":
            require(change.new != "delivered" or queue[0] is letter, ORDER, letter, "passed", queue[0])
            queue.remove(letter)

    def send(self, link, to, *, answering=None):
        world, ttl = self._world, self._world.random.choice((None, None, None, 0.5, 30))
        text = world.unique("once")
        letter = self._letters[text] = Letter(text, to, link.name, len(self._letters), ttl or math.inf)
        method, address = ("messages.reply", {"id": answering}) if answering else ("messages.send", {"to": to})
        params = {"text": text, "ttl": ttl, "key": text if world.chance(0.2) else None, **address}
        receipt = yield from link.attempt(method, "QUEUE_FULL", **params)
        if not receipt:
            require(not letter.states, RECEIPT, letter, "was refused, and is stored")
            return
        letter.has_receipt = True
        found = world.server.stored("SELECT text FROM messages WHERE id = ?", int(receipt["id"][1:]))
        require(found == [(text,)] or None in letter.states, STORED, letter, receipt)
        require(receipt["state"] in letter.states, RECEIPT, letter, receipt)
        if world.chance(0.1) and world.machine.latest_wall() - letter.stored_at < 60:
            other = {**params, "text": "another", "request_key": link.last_key}
            again = yield from link.attempt(method, "KEY_CONFLICT", **other)
            require(not again, RETRY, "one key did two things:", receipt, again)
        elif world.chance(0.2):
            later = yield from link.ask("messages.status", id=letter.id)
            require(later["state"] in letter.states, RECEIPT, letter, later)

    def read(self, link, name, reader, *, wait):
        """Take a page, pass it on and acknowledge it. Gives the page."""
        world, asked_at = self._world, self._world.step
        with world.intending("read", name):
            limit = world.random.choice((1, 3, 1000))
            page = yield from link.ask("messages.inbox", reader=reader.token, limit=limit, wait=wait)
        letters = [self._letters[each["text"]] for each in page if each["text"] in self._letters]
        self._check_page(letters, [each["id"] for each in page], name, reader, asked_at)
        yield from world.linger(2)
        for message in page:
            if letter := self._letters.get(message["text"]):
                letter.passed_on = True
                if message["from"] in world.sessions.known and world.risk(0.15):
                    letter.answered = True
                    yield from self.send(link, message["from"], answering=letter.id)
        if page:
            yield from link.ask("messages.ack", ids=[each["id"] for each in page])
        for letter in letters:
            letter.acknowledged_at = min(letter.acknowledged_at, world.step)
        return page

    def _check_page(self, letters, ids, name, reader, asked_at):
        latest = {}
        for letter in letters:
            require(letter.to == name and letter.id in ids, STORED, letter, "came to", name, "among", ids)
            require(letter.acknowledged_at >= asked_at, LEASE, letter, "came again")
            require(latest.get(letter.sender, -1) < letter.place, ORDER, ids)
            latest[letter.sender] = letter.place
            if letter.reader not in (None, reader) and reader.lasts():
                require(not letter.reader.lasts(), LEASE, letter, "came to", reader, "too")
                self._world.seen["mail came again"] += 1
            if reader.lasts():
                letter.reader = reader

    def unread(self):
        """Those that have a receipt, and have neither been passed on nor expired."""
        sent = (letter for letter in self._letters.values() if letter.has_receipt)
        return [letter for letter in sent if not letter.passed_on and "expired" not in letter.states]
