"""Any bytes on the socket, in any pieces."""

import contextlib
import json
import socket

from hypothesis import strategies as st
from pydantic_core import from_json

from fuzz import hostile
from roost.peers.protocol.home import Home
from support import Wire

fragments = st.sampled_from(hostile.FRAGMENTS)
requests = st.builds(
    lambda *parts: b'{"jsonrpc":"2.0","id":%b,"method":%b,"params":%b}' % parts,
    fragments,
    st.just(b'"config.get"') | fragments,
    st.just(b'{"key":"teams.max_teammates"}') | fragments.map(b'{"key":%b}'.__mod__) | fragments,
)
damaged = st.builds(lambda line, at, junk: line[:at] + junk + line[at + 1 :], requests, st.integers(0, 70), st.binary())
streams = st.lists(st.one_of(requests, requests, damaged, fragments, st.binary()), min_size=1, max_size=6).map(
    b"\n".join
)


def test_any_split_of_any_bytes_gets_the_same_answers(served):
    other = served.wire()

    def answers(pieces):
        with contextlib.closing(Wire(Home(served.home).socket)) as wire:
            wire.call("hello", path=str(served.project))
            for piece in pieces:
                wire.socket.sendall(piece)
                other.call("")  # Once this is refused, the daemon has read that piece by itself.
            wire.socket.shutdown(socket.SHUT_WR)
            # A refusal of the line itself overtakes an answer that waits for its commit.
            return sorted(wire._lines)

    @hostile.fuzz(15, streams, st.lists(st.integers(0, 600), max_size=5))
    def _(stream, cuts):
        stream += b"\n"
        whole, cuts = answers([stream]), sorted(cuts)
        assert answers(stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)) == whole
        assert answers([*(bytes([byte]) for byte in stream[:100]), stream[100:]]) == whole
        assert len(whole) == sum(bool(line.strip()) and not _is_notification(line) for line in stream.split(b"\n"))
        for line in whole:
            answer = json.loads(line.decode(), parse_constant=int)
            assert "result" in answer or answer["error"]["data"]["code"] != "INTERNAL"


def _is_notification(line):
    try:
        request = from_json(line, allow_inf_nan=False)
        return request["jsonrpc"] == "2.0" and isinstance(request["method"], str) and "id" not in request
    except (ValueError, LookupError, TypeError):
        return False
