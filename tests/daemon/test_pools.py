"""Pools of values."""

from builds import Build, resource, write_settings
from probes import folder, refused

SHOW_PORT = "echo $PORT; read _"


def test_each_holder_has_its_own_value_and_a_descendant_shares_it(roost):
    roost.run("resources", "set", "port", "--values", "8000-8002", "--env", "PORT")
    one = Build(roost, "one", "port", script=SHOW_PORT).started()
    two = Build(roost, "two", "port=2", script=SHOW_PORT).started()
    assert sorted([one.said, *two.said.split(",")]) == ["8000", "8001", "8002"]

    nested = "echo $PORT; for n in 1 2; do roost run port=$n -- printenv PORT; done"
    three = Build(roost, "three", "port", script=nested).queued()
    one.finish()
    assert [three.started().said, three.started().said] == [one.said, one.said]
    three.queued()
    two.finish()
    own, added = three.started().said.split(",")
    assert own == one.said and added in two.said.split(",")


def test_a_workspace_gets_its_last_value_again_when_that_is_free(roost):
    write_settings(roost.home / "config.toml", '[resources.test-db]\nvalues = ["a", "b", "c"]\n')
    clients = [roost.connect(name, folder(roost, name)) for name in ("w", "x", "y", "z")]

    def take(client):
        return client.request("test-db", timeout=0).env["ROOST_RESOURCE_TEST_DB"]

    def borrow(client):
        value = take(client)
        client.release_resource("test-db")
        return value

    values = [borrow(client) for client in clients[:3]]
    assert sorted(values) == ["a", "b", "c"]
    roost.run("daemon", "restart")
    assert [borrow(client) for client in clients[2::-1]] == values[::-1]

    displaced = clients[values.index(taken := take(clients[3]))]
    assert take(displaced) != taken


def test_changing_a_pool_never_gives_one_value_to_two_holders(roost):
    ann, bob, cat = (roost.connect(name) for name in ("ann", "bob", "cat"))
    assert ann.set_resource("port", values=["1", "1-2"], env="PORT", capacity=9).capacity == 2
    assert ann.request("port").env == {"PORT": "1"}
    ann.set_resource("port", values=["1", "7"])
    assert bob.request("port").env == {"PORT": "7"}
    with refused("TIMED_OUT"):
        cat.request("port", timeout=0)


def test_a_bad_pool_is_refused_and_changes_nothing(roost):
    ann = roost.connect("ann")
    ann.set_resource("port", values=["1", "7"])
    for bad in ({"values": ["1-10001"]}, {"values": ["a,b"]}, {"values": [""]}, {"env": "NOT A NAME"}):
        with refused("INVALID_PARAMS"):
            ann.set_resource("port", **bad)
    assert resource(ann, "port").values == ["1", "7"]
