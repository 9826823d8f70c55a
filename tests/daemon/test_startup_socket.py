"""Where the socket is, who may use it, and what a client says when it cannot."""

import os
import pwd
import shutil
import stat
from pathlib import Path

import pytest

from probes import finish, folder, python

pytestmark = pytest.mark.cold

ASK_AS = """
import contextlib, json, os, socket, sys
os.chdir(sys.argv[1])
os.setuid(int(sys.argv[2]))
connection, answer = socket.socket(socket.AF_UNIX), b""
connection.connect("roost.sock")
with contextlib.suppress(ConnectionError):
    connection.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "daemon.status"}\\n')
    answer = connection.makefile("rb").readline()
print(json.dumps(answer.decode()))
"""
NO_CONNECT = """
def forbidden(*args):
    raise PermissionError(errno.EPERM, "Operation not permitted")
socket.socket.connect = forbidden
"""
# What a process sees from mount and pid namespaces of its own.
NOTHING_VISIBLE = """
def missing(*args):
    raise FileNotFoundError(errno.ENOENT, "No such file or directory")
def no_process(*args):
    raise ProcessLookupError(errno.ESRCH, "No such process")
socket.socket.connect, os.kill = missing, no_process
"""


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def test_shells_with_a_long_home_and_different_temporary_folders_reach_one_private_socket(roost):
    home = roost.folder / ("répertoire très long " * 10).strip()
    assert len(bytes(home)) > 200
    shells = [
        {"ROOST_HOME": str(home), "TMPDIR": str(place), "XDG_RUNTIME_DIR": str(place)}
        for place in (folder(roost, "one"), folder(roost, "two"))
    ]
    status = roost.json("daemon", "start", env=shells[0])
    path = Path(status["socket"])
    try:
        assert roost.json("daemon", "start", env=shells[1]) == status
        assert len(bytes(path)) < 104
        assert (mode(path.parent.parent), mode(path.parent), mode(path)) == (0o700, 0o700, 0o600)
        assert (home / "roost.db").exists()

        shutil.rmtree(path.parent)
        assert roost.json("daemon", "start", env=shells[1]) == status
    finally:
        shutil.rmtree(path.parent)


def test_the_home_is_private_whatever_the_umask_and_a_deleted_socket_is_bound_again(roost):
    earlier = os.umask(0)
    try:
        roost.home.mkdir(0o755)
        me = roost.connect("me")
    finally:
        os.umask(earlier)
    status = roost.json("daemon", "status")
    os.unlink(status["socket"])
    roost.run("--as", "other", "peers", "send", "me", "still here")
    assert roost.json("daemon", "status") == status
    assert me.receive(0).text == "still here"

    paths = [roost.home, *roost.home.rglob("*")]
    assert roost.home / "roost.db" in paths
    assert {path: mode(path) for path in paths} == {path: 0o700 if path.is_dir() else 0o600 for path in paths}


def test_a_shared_folder_is_refused_as_a_home_and_left_as_it_is(roost):
    roost.home.mkdir()
    roost.home.chmod(0o1777)
    assert roost.error("peers", "list")["code"] == "UNSAFE_HOME"
    assert (mode(roost.home), list(roost.home.iterdir())) == (0o1777, [])


def test_a_sandboxed_client_names_the_sandbox_and_mcp_and_disturbs_nothing(roost):
    def files():
        return {path.name: path.stat().st_ino for path in roost.home.iterdir()}

    def refusal(sandbox):
        program = f"import errno, os, socket\n{sandbox}\nfrom roost.cli.main import main\nmain()"
        error = finish(python(roost, program, "peers", "list", "--json"), status=1)["error"]
        return error["code"], "sandbox" in error["message"], "MCP" in error["message"]

    assert refusal(NO_CONNECT) == ("SANDBOXED", True, True)
    assert roost.processes() == []

    pid = roost.json("daemon", "start")["pid"]
    before = files()
    for sandbox in (NO_CONNECT, NOTHING_VISIBLE):
        assert refusal(sandbox) == ("SANDBOXED", True, True)
    assert files() == before
    assert [process.pid for process in roost.processes()] == [pid]


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_another_user_gets_no_answer_even_if_the_files_let_it_connect(roost):
    other = pwd.getpwnam("nobody").pw_uid
    roost.run("daemon", "start")
    roost.home.chmod(0o711)
    (roost.home / "roost.sock").chmod(0o666)

    assert finish(python(roost, ASK_AS, roost.home, other)) == ""
    assert f"refused a connection from uid {other}" in (roost.home / "daemon.log").read_text()
    assert "result" in finish(python(roost, ASK_AS, roost.home, 0))
