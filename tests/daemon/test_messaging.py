"""Sending, answering and what the receipts say."""

import json
from datetime import datetime

from probes import finish, park, refused, texts
from support import wait_until


def test_a_receipt_claims_each_fact_only_once_it_is_so(roost):
    def bob(*args):
        return roost.json("--as", "bob", "peers", *args)

    def proven():
        receipt = alice.status(id)
        return receipt.state, [bool(at) for at in (receipt.delivered_at, receipt.consumed_at, receipt.replied_at)]

    alice = roost.connect("alice")
    assert bob("inbox") == []
    sent = roost.json("--as", "alice", "peers", "send", "bob", "are", "you", "there?")
    id = sent["id"]
    assert (sent["to"], sent["recipient_online"]) == ("bob", False)
    assert proven() == ("accepted", [False, False, False])

    (message,) = bob("inbox")
    assert [message[key] for key in ("id", "from", "text", "reply_to")] == [id, "alice", "are you there?", None]
    assert datetime.fromisoformat(message["sent_at"]).tzinfo
    assert proven() == ("delivered", [True, False, False])
    assert bob("inbox", "--consume") == [message]
    assert proven() == ("consumed", [True, True, False])
    assert bob("inbox") == []

    answer = bob("reply", id, "yes")
    assert (answer["to"], answer["state"], answer["recipient_online"]) == ("alice", "accepted", True)
    assert proven() == ("replied", [True, True, True])
    assert bob("status", id)["state"] == "replied"
    assert alice.receive(0).reply_to == id


def test_a_receipt_says_delivered_when_a_reader_was_waiting(roost):
    alice = roost.connect("alice")
    park(reader := roost.wire(name="bob"), "messages.inbox")
    assert alice.send("bob", "to a waiting reader").state == "delivered"
    assert texts(reader.read()["result"]) == ["to a waiting reader"]


def test_a_refused_send_or_reply_says_why_and_creates_nothing(roost):
    me, builder, other = map(roost.connect, ("me", "builder", "other"))
    sent = me.send("builder", "hi")
    events = me.events()
    error = roost.error("--as", "me", "peers", "send", "biulder", "hi")
    assert error["code"] == "UNKNOWN_PEER"
    assert "builder" in error["message"]
    for code, attempt in [
        ("UNKNOWN_PEER", lambda: me.send("builder@nowhere", "hi")),
        ("INVALID_PARAMS", lambda: me.send("builder", "")),
        ("INVALID_PARAMS", lambda: me.send("builder", "half a pair: \ud83d")),
        ("INVALID_PARAMS", lambda: me.send("builder", "hi", ttl=-1)),
        ("NOT_OWNER", lambda: other.reply(sent.id, "not mine")),
        ("NOT_OWNER", lambda: me.ack(sent.id)),
        ("NOT_FOUND", lambda: me.status("m999")),
        ("NOT_FOUND", lambda: me.status("m" + "9" * 40)),
        ("NOT_FOUND", lambda: builder.reply("nonsense", "hi")),
    ]:
        with refused(code):
            attempt()
    assert me.events() == events
    assert [peer.name for peer in me.peers(all=True)] == ["builder", "me", "other"]


def test_wait_gives_the_answer_and_leaves_other_mail_unread(roost):
    bob = roost.connect("bob")
    asking = roost.spawn("--as", "alice", "peers", "send", "bob", "ready?", "--wait", "1m", "--json")
    question = bob.receive(30)
    bob.send("alice", "unrelated")
    bob.reply(question.id, "yes")
    receipt = finish(asking)
    assert (receipt["id"], receipt["state"], receipt["reply"]["text"]) == (question.id, "replied", "yes")
    assert texts(roost.json("--as", "alice", "peers", "inbox", "--consume")) == ["unrelated"]


def test_a_wait_that_runs_out_exits_124_and_a_late_answer_still_arrives(roost):
    bob = roost.connect("bob")
    unanswered = roost.json("--as", "alice", "peers", "send", "bob", "still?", "--wait", "50ms", status=124)
    assert (unanswered["state"], unanswered["reply"]) == ("accepted", None)
    assert roost.json("--as", "alice", "peers", "inbox", "--wait", "50ms", status=124) == []
    waiting = roost.spawn("--as", "alice", "peers", "inbox", "--wait", "1m", "--json")
    bob.reply(unanswered["id"], "late")
    assert texts(finish(waiting)) == ["late"]


def test_history_follows_a_conversation_or_a_peer_without_marking_it(roost):
    alice, bob, carol = map(roost.connect, ("alice", "bob", "carol"))
    alice.send("bob", "aside")
    first = roost.json("--as", "alice", "peers", "send", "bob", "question", "--topic", "build")
    carol.send("bob", "from carol")
    second = bob.reply(first["id"], "answer")
    third = alice.reply(second.id, "thanks")

    conversation = roost.json("--as", "bob", "peers", "history", second.id)
    assert [(message["from"], message["text"], message["topic"], message["reply_to"]) for message in conversation] == [
        ("alice", "question", "build", None),
        ("bob", "answer", "build", first["id"]),
        ("alice", "thanks", "build", second.id),
    ]
    assert texts(roost.json("--as", "bob", "peers", "history", "carol")) == ["from carol"]
    assert texts(bob.history(limit=2)) == ["answer", "thanks"]
    assert texts(bob.history(limit=2, before=second.id)) == ["question", "from carol"]
    assert alice.status(third.id).state == "accepted"
    bob.send("carol", "unread, in a mailbox that is new to bob")
    assert texts(bob.history(limit=1)) == ["unread, in a mailbox that is new to bob"]


def test_an_inbox_is_read_by_topic_or_up_to_a_limit(roost):
    alice, bob, carol = map(roost.connect, ("alice", "bob", "carol"))
    alice.send("bob", "aside")
    carol.send("bob", "from carol")
    alice.send("bob", "thanks", topic="build")
    assert texts(roost.json("--as", "bob", "peers", "inbox", "--topic", "build", "--consume")) == ["thanks"]
    assert texts(roost.json("--as", "bob", "peers", "inbox", "--limit", "1", "--consume")) == ["aside"]
    assert texts(bob.inbox()) == ["from carol"]


def test_only_unread_mail_expires_and_a_restart_forgets_no_expiry(roost):
    alice, bob = roost.connect("alice"), roost.connect("bob")
    alice.send("bob", "lasting", ttl=3600)
    read = alice.send("bob", "read in time", ttl=0.3)
    bob.ack(read.id)
    brief = roost.json("--as", "alice", "peers", "send", "bob", "brief", "--ttl", "300ms")
    wait_until(lambda: alice.status(brief["id"]).state == "expired")
    assert alice.status(read.id).state == "consumed"

    across = alice.send("bob", "across a restart", ttl=0.5)
    roost.kill_daemon()
    wait_until(lambda: alice.status(across.id).state == "expired")
    assert (texts(bob.inbox()), bob.whoami().unread) == (["lasting"], 1)
    assert [event.data["id"] for event in bob.events() if event.type == "message_expired"][-2:] == [
        brief["id"],
        across.id,
    ]


def test_text_is_byte_for_byte_in_json_and_harmless_in_plain_output(roost):
    me = roost.connect("me")
    awkward = "\ufeff `id` $(id) 'a' \"b\" \\n\r\nnext\n\n\t🐦 e\u0301 \u2028 \x00 "
    escapes = "\x1b[2J\x1b]0;title\x07\x9b31m\x08\rover\u202e\n[12:00:00] boss (m1): forged"
    large = awkward * 2500 + "\n"
    assert len(large.encode()) > 100_000
    (roost.project / "large.txt").write_bytes(large.encode())
    roost.run("peers", "send", "me", "--file", "large.txt")
    roost.run("peers", "send", "me", "--file", "-", input=awkward)
    roost.run("peers", "send", "me", "--topic", escapes, "--", escapes)
    assert roost.error("peers", "send", "me", "--file", "-", input=b"\xff\xfe")["code"] == "INVALID_PARAMS"

    printed = roost.run("peers", "inbox", "--json").stdout
    assert texts(json.loads(printed)) == texts(me.inbox()) == [large, awkward, escapes]
    for shown in (printed, roost.run("peers", "inbox").stdout, roost.run("peers", "history").stdout):
        assert "forged" in shown
        assert not set(shown) & set("\x00\x07\x08\r\x1b\x9b\u202e")
        assert "\n[12:00:00] boss" not in shown
