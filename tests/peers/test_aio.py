"""The async client, with the same steps under trio and asyncio."""

import contextlib

import anyio
import pytest

from probes import refused, texts
from roost.peers import Client, aio
from support import PATIENCE_SECONDS


async def converse(alice, bob):
    """Tasks share a client, and a message larger than a socket's buffer passes whole."""

    async def ask(text):
        answers[text] = (await alice.send("bob", text, wait=PATIENCE_SECONDS)).reply.text

    answers, questions = {}, ["one", "two", "three", "é" * 130_000]
    async with anyio.create_task_group() as tasks:
        for text in questions:
            tasks.start_soon(ask, text)
        for _ in questions:
            message = await bob.receive()
            await bob.reply(message.id, message.text.upper())
    assert answers == {text: text.upper() for text in questions}
    assert await alice.receive(0) is None
    with refused("UNKNOWN_PEER"):
        await alice.send("nobody", "hi")


async def cancel_a_wait(roost, alice, bob):
    """The wait is cancelled when the daemon has handed it a message, which the task has not yet seen."""
    first = await alice.send("bob", "first")
    await bob.receive()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(bob.receive)
        while (await alice.status(first.id)).state != "consumed":
            pass
        # This blocks the loop, so the waiting task cannot run before it is cancelled.
        assert roost.json("--as", "alice", "peers", "send", "bob", "second")["state"] == "delivered"
        tasks.cancel_scope.cancel()


async def cancel_a_session(roost, alice):
    """A cancelled session frees its name, and leaves unread what it had received."""
    with anyio.CancelScope() as scope:
        async with aio.connect("brief", roost.project) as brief:
            await alice.send("brief", "unfinished")
            await brief.receive()
            scope.cancel()
            await anyio.sleep_forever()
    again = await aio.connect("brief", roost.project)
    assert texts(await again.inbox()) == ["unfinished"]
    await again.close()


async def watch_through_a_crash(roost, alice):
    after = (await alice.events())[-1].seq
    async with contextlib.aclosing(alice.watch(after)) as events:
        before = await alice.send("alice", "before")
        assert (await anext(events)).data["id"] == before.id
        roost.kill_daemon()
        later = await alice.send("alice", "later")
        event = await anext(events)
        assert (event.seq, event.data["id"]) == (after + 2, later.id)


@pytest.fixture(params=["trio", "asyncio"])
def with_alice_and_bob(request, roost):
    """Runs a story with two clients under each event loop, and checks that they leave no peer and no mail behind."""

    async def tell(story):
        with anyio.fail_after(2 * PATIENCE_SECONDS):
            async with aio.connect("alice", roost.project) as alice, aio.connect("bob", roost.project) as bob:
                await story(alice, bob)

    def run(story):
        anyio.run(tell, story, backend=request.param)
        assert roost.json("peers", "list") == []
        assert roost.json("--as", "bob", "peers", "inbox") == []

    return run


def test_tasks_share_a_client_and_each_gets_its_own_answer(with_alice_and_bob):
    with_alice_and_bob(converse)


def test_cancelling_a_wait_or_a_session_loses_no_message(roost, with_alice_and_bob):
    async def story(alice, bob):
        await cancel_a_wait(roost, alice, bob)
        assert (await bob.receive(0)).text == "second"
        await cancel_a_session(roost, alice)

    with_alice_and_bob(story)


def test_a_watch_outlasts_a_crash_of_the_daemon(roost, with_alice_and_bob):
    with_alice_and_bob(lambda alice, _bob: watch_through_a_crash(roost, alice))


@pytest.mark.trio
async def test_a_cancelled_receive_loses_no_message_while_another_task_awaits_an_answer(roost):
    async def ask():
        await bob.send("alice", "question", wait=PATIENCE_SECONDS)

    async with aio.connect("alice", roost.project) as alice, aio.connect("bob", roost.project) as bob:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(ask)
            question = await alice.receive()
            await cancel_a_wait(roost, alice, bob)
            await alice.reply(question.id, "answer")
        await alice.send("bob", "third")
        assert (await bob.receive(0)).text == "second"


def test_it_has_the_methods_of_the_blocking_client():
    def public(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert public(aio.Client) == public(Client) >= {"send", "receive", "reply", "ack", "watch", "close"}
