"""Nothing is lost, doubled or reordered, and a mailbox's limits fall on the sender alone."""

from concurrent.futures import ThreadPoolExecutor

from probes import finish, losing_the_answer_with, park, pipeline, refused, texts
from support import wait_until

LIMITS = "sessions.communication.limits"


def test_what_a_reader_fetched_but_never_printed_comes_again_with_the_same_id(roost):
    me, reader = roost.connect("me"), roost.wire(name="bob")
    # More than a pipe holds, so the command stays between fetching and acknowledging.
    sent = me.send("bob", text := "x" * 200_000)
    stuck = roost.spawn("--as", "bob", "peers", "inbox", "--consume", "--json")
    wait_until(lambda: me.status(sent.id).state == "delivered")
    assert roost.json("--as", "bob", "peers", "inbox", "--consume") == []
    park(reader, "messages.inbox", reader="next")
    stuck.kill()
    assert [(message["id"], message["text"]) for message in reader.read()["result"]] == [(sent.id, text)]
    reader.call("messages.ack", ids=[sent.id])

    sent = me.send("bob", text)
    unheard = roost.spawn("--as", "bob", "peers", "inbox", "--consume")
    unheard.stdout.close()
    assert unheard.wait() != 0
    assert [message["id"] for message in roost.json("--as", "bob", "peers", "inbox", "--consume")] == [sent.id]


def test_a_retry_is_stored_once_and_the_same_text_sent_twice_stays_two(roost):
    alice, bob = roost.connect("alice"), roost.connect("bob")
    with losing_the_answer_with(b"recipient_online"):
        retried = alice.send("bob", "retried")
    with losing_the_answer_with(b"retried"):
        assert bob.receive(0).id == retried.id

    keyed = ("--as", "alice", "peers", "send", "bob", "--key", "k")
    assert roost.json(*keyed, "keyed")["id"] == alice.send("bob", "keyed", key="k").id
    assert roost.error(*keyed, "something else")["code"] == "KEY_CONFLICT"
    assert bob.send("bob", "each sender has its own keys", key="k").state == "accepted"
    alice.send("bob", "twice")
    alice.send("bob", "twice")
    assert texts(bob.inbox()) == ["retried", "keyed", "each sender has its own keys", "twice", "twice"]
    assert bob.reply(retried.id, "once", key="r").id == bob.reply(retried.id, "once", key="r").id
    assert texts(alice.inbox()) == ["once"]


def test_consumers_at_once_show_each_message_once_and_in_its_senders_order(roost):
    bob, senders = roost.connect("bob"), [roost.connect(f"sender{number}") for number in range(4)]
    consume = ("--as", "bob", "peers", "inbox", "--consume", "--json")
    expected = [str(number) for number in range(100)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda sender: [sender.send("bob", text) for text in expected], senders))

    consumers = [roost.spawn(*consume, "--limit", "100") for _ in range(4)]
    shares = [finish(consumer) for consumer in consumers]
    for sender in senders:
        seen = [[int(message["text"]) for message in share if message["from"] == sender.name] for share in shares]
        assert all(share == sorted(share) for share in seen)
        assert sorted(number for share in seen for number in share) == list(range(100))
    assert bob.whoami().unread == 0


def test_two_waiting_readers_each_get_one_of_two_messages(roost):
    sender = roost.connect("sender")
    waiters = [roost.wire(name="bob") for _ in range(2)]
    for number, waiter in enumerate(waiters):
        park(waiter, "messages.inbox", reader=f"reader{number}")
    sender.send("bob", "one")
    sender.send("bob", "two")
    assert sorted(texts(waiter.read()["result"]) for waiter in waiters) == [["one"], ["two"]]


def test_a_message_over_either_sides_size_limit_is_refused(roost):
    me, roomy = roost.connect("me"), roost.connect("roomy")
    roost.connect("small", settings={f"{LIMITS}.max_message_bytes": "10"})
    largest = "é" * (128 * 1024)
    me.send("roomy", largest)
    for to, text in (("roomy", largest + "x"), ("roomy", "x" * (17 << 20)), ("small", "eleven long")):
        with refused("TOO_LARGE"):
            me.send(to, text)
    assert texts(roomy.inbox()) == [largest]


def test_a_full_mailbox_refuses_mail_until_it_has_room_and_stops_no_broadcast(roost):
    me, roomy = roost.connect("me"), roost.connect("roomy")
    small = roost.connect("small", settings={f"{LIMITS}.max_unread": "2"})
    first = me.send("small", "one")
    me.send("small", "two")
    assert roost.error("--as", "me", "peers", "send", "small", "three")["code"] == "QUEUE_FULL"
    everyone = roost.json("--as", "me", "peers", "send", "--all", "to all", status=1)
    assert [receipt["to"] for receipt in everyone["receipts"]] == ["roomy"]
    assert [(refusal["to"], refusal["code"]) for refusal in everyone["refused"]] == [("small", "QUEUE_FULL")]
    assert texts(roomy.inbox()) == ["to all"]

    small.reply(first.id, "room")
    me.send("small", "four")
    assert texts(small.inbox()) == ["two", "four"]


def test_a_mailbox_longer_than_a_page_is_read_whole_and_in_order(roost):
    wire = roost.wire(name="me")
    expected = [str(number) for number in range(1200)]
    for start in range(0, len(expected), 200):
        pipeline(wire, [("messages.send", {"to": "me", "text": text}) for text in expected[start : start + 200]])
    assert texts(roost.json("--as", "me", "peers", "inbox", "--consume")) == expected
    assert wire.call("peers.whoami")["result"]["unread"] == 0
