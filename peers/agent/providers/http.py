"""One request through a provider's own library.

It goes by the libraries' `post`, with the body already encoded and the events left as plain JSON. Their typed
methods would build a model for each chunk.
"""

import functools
import gc
import importlib
import json
import ssl
from collections.abc import Callable, Iterable
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

import trio

from . import chat, claude
from .failures import ModelError, Transient, refusal
from .reply import Reply

WIRES = {"openai-compatible": chat, "anthropic": claude}
SENT_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
    "anthropic-version",
}
LOOPBACK = ("localhost", "127.0.0.1", "::1")
CONNECT_SECONDS = 10
LINGER_SECONDS = 5
"""How long a complete answer waits for its usage and the end of its stream."""

_clients = trio.lowlevel.RunVar[dict[tuple[str, str, str | None], Any]]("clients")


def preload(endpoints: Iterable[dict[str, Any]]) -> None:
    """Imports the library of the first endpoint. A fallback's is imported if it is ever needed."""
    for endpoint in list(endpoints)[:1]:
        _library(WIRES[endpoint["api_format"]].LIBRARY)


@functools.cache
def _library(name: str) -> Any:
    # The import makes thousands of classes and no garbage, so collecting, during it or later, only takes time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        if collecting:
            gc.enable()


@functools.cache
def _tls() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


def _client(endpoint: dict[str, Any], key: str | None) -> Any:
    clients = _clients.get({})
    _clients.set(clients)
    identity = (endpoint["api_format"], endpoint["base_url"], key)
    if identity not in clients:
        clients[identity] = _connect(*identity)
    return clients[identity]


def _connect(api_format: str, base_url: str, key: str | None) -> Any:
    import httpx2

    async def sign(request: httpx2.Request) -> None:
        # The libraries take keys, accounts and whole headers from the environment, whatever the address. Only what
        # is listed leaves, and since they never hold the key, neither their logs nor their errors can show it.
        for name in set(request.headers) - SENT_HEADERS:
            del request.headers[name]
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    address, wire = urlsplit(base_url), WIRES[api_format]
    http = httpx2.AsyncClient(
        # Loading the certificates is slow, and a context without any trusts nobody.
        verify=_tls() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        trust_env=address.hostname not in LOOPBACK,
        follow_redirects=False,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=30),
        event_hooks={"request": [sign]},
    )
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    make = getattr(_library(wire.LIBRARY), wire.CLIENT)
    return make(api_key="unused", base_url=base_url, max_retries=0, timeout=timeout, http_client=http)


async def stream(
    endpoint: dict[str, Any], key: str | None, content: bytes, reply: Reply, on_text: Callable[[str], Any]
) -> None:
    """Fills `reply` with as much as arrives. `on_text` is awaited."""
    wire = WIRES[endpoint["api_format"]]
    library, client = _library(wire.LIBRARY), _client(endpoint, key)
    import httpx2

    try:
        with trio.move_on_after(endpoint["stall_seconds"]) as patience:
            reply.accepted = True
            opened = await client.post(
                wire.PATH, content=content, cast_to=object, stream=True, stream_cls=library.AsyncStream[object]
            )
            try:
                # Read to the very end, or the connection could not be used again.
                async with aclosing(aiter(httpx2.EventSource(opened.response, None))) as events:  # pyright: ignore
                    async for event in events:
                        if event.event == "ping" or event.data.strip() in ("", "[DONE]"):
                            continue
                        if text := _take(wire, reply, event.data):
                            await on_text(text)
                        patience.relative_deadline = min(
                            endpoint["stall_seconds"], LINGER_SECONDS if reply.stop else float("inf")
                        )
            finally:
                with trio.move_on_after(1, shield=True):
                    await opened.response.aclose()
    except library.APIStatusError as error:
        reply.accepted = False
        raise refusal(error.status_code, error.body, error.response.headers) from None
    except httpx2.SSEError:
        raise ModelError(f"{endpoint['base_url']} did not answer with a stream. Check `base_url`") from None
    except (library.APIConnectionError, httpx2.RequestError) as error:
        cause = error.__cause__ if isinstance(error, library.APIConnectionError) else error
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            reply.accepted = False
            raise Transient(f"cannot connect to {endpoint['base_url']}: {str(cause) or 'timed out'}") from None
        if reply.stop is None:
            raise Transient("the connection broke before the answer was complete") from None
    else:
        if patience.cancelled_caught and reply.stop is None:
            raise Transient(f"the answer stalled for {endpoint['stall_seconds']:g} s")


def _take(wire: Any, reply: Reply, data: str) -> str:
    try:
        event = json.loads(data)
        if event.get("error"):
            raise refusal(None, event, {})
        text = "" + wire.take(reply, event)
    except (ValueError, TypeError, LookupError, AttributeError):
        raise Transient("the answer had a part that is not in the provider's format") from None
    reply.texts.append(text)
    return text
