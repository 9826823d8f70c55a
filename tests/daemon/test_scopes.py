"""How far a message goes: both sides must allow it."""

import itertools
import re
import shlex

from probes import folder, refused, repository_with_worktree, texts

SCOPES = ("workspace", "repository", "machine")
MACHINE = {"sessions.communication.scope": "machine"}


def test_a_message_goes_only_as_far_as_the_narrower_of_the_two_scopes(roost):
    # Each place is the nearest that needs the scope at the same index.
    places = (roost.project, repository_with_worktree(roost), folder(roost, "other"))
    peers = {
        (distance, reach): roost.connect(f"{scope}{distance}", place, settings={"sessions.communication.scope": scope})
        for (distance, place), (reach, scope) in itertools.product(enumerate(places), enumerate(SCOPES))
    }
    for own, scope in enumerate(SCOPES):
        sender, reached = peers[0, own], set()
        for (distance, theirs), recipient in peers.items():
            address = f"{recipient.name}@{recipient.project}"
            if min(own, theirs) >= distance:
                reached.add(sender.send(address, "direct").to)
            else:
                with refused("SCOPE_DENIED"):
                    sender.send(address, "denied")
        everyone = sender.broadcast("to all")
        assert ({receipt.to for receipt in everyone.receipts}, everyone.refused) == (reached - {sender.name}, [])
        within = {peer.name for (distance, _), peer in peers.items() if distance <= own}
        assert {peer.name for peer in sender.peers()} == within
        assert {peer["name"] for peer in roost.json("peers", "list", scope)} == within
    assert not any("denied" in texts(peer.inbox()) for peer in peers.values())


def test_a_refusal_says_where_the_peer_is_and_gives_a_command_that_works(roost):
    far = roost.connect("far", other := folder(roost, "other"))
    error = roost.error("peers", "send", "far", "hello")
    assert error["code"] == "SCOPE_DENIED"
    assert str(other) in error["message"]
    for command in re.findall(r"`roost ([^`]+)`", error["message"]):
        roost.run(*shlex.split(command))
    assert roost.json("peers", "send", "far", "hello")["to"] == "far@other"
    assert far.receive(0).sender == "shell@app"

    off = roost.connect("off", settings={"sessions.communication.enabled": "false"})
    for attempt in (lambda: far.send("off", "hi"), lambda: off.send("far", "hi"), lambda: off.broadcast("hi")):
        with refused("SCOPE_DENIED") as caught:
            attempt()
        assert "sessions.communication.enabled=true" in str(caught.value)


def test_namesakes_in_other_projects_are_told_apart(roost):
    me = roost.connect("me", settings=MACHINE)
    one, two = (roost.connect("builder", folder(roost, path), settings=MACHINE) for path in ("one/api", "two/api"))
    with refused("AMBIGUOUS_PEER") as caught:
        me.send("builder", "which?")
    addresses = [peer.address for peer in me.peers() if peer.name == "builder"]
    assert len(set(addresses)) == 2
    assert all(address in str(caught.value) for address in addresses)

    local = roost.connect("builder")
    private = me.send("builder", "local")
    me.send(f"builder@{one.project}", "by name")
    by_path = me.send(f"builder@{roost.folder}/two/api", "by path")
    assert [texts(peer.inbox()) for peer in (local, one, two)] == [["local"], ["by name"], ["by path"]]
    two.reply(by_path.id, "back")
    assert me.receive(0).sender == f"builder@{two.project}"
    with refused("NOT_FOUND"):
        one.history(conversation=private.id)

    two.close()
    assert {receipt.to for receipt in me.broadcast("online only").receipts} == {"builder", f"builder@{one.project}"}
