"""Grants whose requester, or the grant around them, went first."""

import os
import signal

import trio

from builds import Build, resource, standing, wait_for_standing
from roost.peers import aio


def test_a_command_that_passed_through_a_grant_holds_it_once_that_grant_ends(roost):
    builder = roost.connect("builder")
    builder.set_resource("port", values=["8000"])
    builder.request("port")
    inner = Build(roost, "builder", "port").started()
    other = Build(roost, "other", "port", script="echo $ROOST_RESOURCE_PORT; read _").queued()

    builder.release_resource("port")
    assert standing(builder, "port") == (["builder"], ["other"])
    inner.finish()
    assert other.started().said == "8000"


async def test_a_cancelled_request_is_not_granted_later(roost):
    holder = roost.connect("holder")
    holder.request("build")
    async with aio.connect("impatient", roost.project) as impatient:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(impatient.request, "build")
            await trio.to_thread.run_sync(wait_for_standing, holder, "build", ["holder"], ["impatient"])
            nursery.cancel_scope.cancel()

        holder.release_resource("build")
        assert standing(holder, "build") == ([], [])


def test_killing_a_command_that_waits_is_reported_as_that(roost):
    holder = roost.connect("holder")
    holder.request("build")
    waiter = Build(roost, "waiter", "build").queued()
    os.kill(resource(holder, "build").queue[0].pid, signal.SIGTERM)

    status, said = waiter.failure()
    assert (status, "killed while it waited" in said) == (125, True)
