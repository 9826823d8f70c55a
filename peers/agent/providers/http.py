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
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import urlsplit

import trio

from ...prices import Tokens
from ...protocol import Json
from . import chat, claude, responses
from .endpoint import Endpoint
from .failures import ModelError, Transient, refusal
from .reply import Reply

WIRES = {"openai-compatible": chat, "openai-responses": responses, "anthropic": claude}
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


def preload(endpoints: Iterable[Json]) -> None:
    """Imports the library and the prices of the first endpoint. A fallback's are imported if they are ever needed."""
    for endpoint in map(Endpoint, list(endpoints)[:1]):
        _library(WIRES[endpoint.api_format].LIBRARY)
        endpoint.cost_usd(Tokens(0))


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


def _client(endpoint: Endpoint, key: str | None) -> Any:
    import httpx2

    clients, wire = _clients.get({}), WIRES[endpoint.api_format]
    _clients.set(clients)
    identity = (wire.LIBRARY, endpoint.base_url, key)
    if identity not in clients:
        clients[identity] = getattr(_library(wire.LIBRARY), wire.CLIENT)(
            api_key="unused",
            base_url=endpoint.base_url,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=connect(endpoint.base_url, key),
        )
    return clients[identity]


def connect(base_url: str, key: str | None) -> Any:
    import httpx2

    async def sign(request: httpx2.Request) -> None:
        # The libraries take keys, accounts and whole headers from the environment, whatever the address. Only what
        # is listed leaves, and since they never hold the key, neither their logs nor their errors can show it.
        for name in set(request.headers) - SENT_HEADERS:
            del request.headers[name]
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    address = urlsplit(base_url)
    return httpx2.AsyncClient(
        # Loading the certificates is slow, and a context without any trusts nobody.
        verify=_tls() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        trust_env=address.hostname not in LOOPBACK,
        follow_redirects=False,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=30),
        event_hooks={"request": [sign]},
    )


async def fetch(endpoint: Endpoint, key: str | None, url: str, body: Json | None = None) -> Json:
    """A JSON object from the endpoint's server, by POST if there is a body. It is empty after any failure."""
    import httpx2

    timeout = httpx2.Timeout(endpoint.settings["stall_seconds"], connect=CONNECT_SECONDS)
    try:
        async with connect(endpoint.base_url, key) as http:
            response = await http.request("POST" if body else "GET", url, json=body, timeout=timeout)
        document = response.raise_for_status().json()
    except (httpx2.HTTPError, ValueError):
        return {}
    return document if isinstance(document, dict) else {}


async def stream(
    endpoint: Endpoint, key: str | None, content: bytes, reply: Reply, on_text: Callable[[str], Any]
) -> None:
    """Fills `reply` with as much as arrives. `on_text` is awaited."""
    wire, stall_seconds = WIRES[endpoint.api_format], endpoint.settings["stall_seconds"]
    library, client = _library(wire.LIBRARY), _client(endpoint, key)
    import httpx2

    try:
        with trio.move_on_after(stall_seconds) as patience:
            reply.accepted = True
            opened = await client.post(
                wire.PATH, content=content, cast_to=object, stream=True, stream_cls=library.AsyncStream[object]
            )
            try:
                if "json" in opened.response.headers.get("content-type", ""):
                    _raise_if_error(await opened.response.aread())
                # Read to the very end, or the connection could not be used again.
                async with aclosing(aiter(httpx2.EventSource(opened.response, None))) as events:  # pyright: ignore
                    async for event in events:
                        if event.event == "ping" or event.data.strip() in ("", "[DONE]"):
                            continue
                        if text := _take(wire, reply, event.data):
                            await on_text(text)
                        patience.relative_deadline = min(stall_seconds, LINGER_SECONDS if reply.stop else float("inf"))
            finally:
                with trio.move_on_after(1, shield=True):
                    await opened.response.aclose()
    except library.APIStatusError as error:
        reply.accepted = False
        raise refusal(error.status_code, error.response.text, error.response.headers) from None
    except httpx2.SSEError:
        raise ModelError(f"{endpoint.base_url} did not answer with a stream. Check `base_url`") from None
    except (library.APIConnectionError, httpx2.RequestError) as error:
        cause = error.__cause__ if isinstance(error, library.APIConnectionError) else error
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            reply.accepted = False
            raise Transient(f"cannot connect to {endpoint.base_url}: {str(cause) or 'timed out'}") from None
        if reply.stop is None:
            raise Transient("the connection broke before the answer was complete") from None
    else:
        if patience.cancelled_caught and reply.stop is None:
            raise Transient(f"the answer stalled for {stall_seconds:g} s")


def _raise_if_error(document: bytes) -> None:
    """Some servers send an error with the status 200."""
    with suppress(ValueError, AttributeError):
        if (parsed := json.loads(document)).get("error"):
            raise refusal(None, parsed, {})


def _take(wire: Any, reply: Reply, data: str) -> str:
    try:
        event = json.loads(data)
        if event.get("error"):
            raise refusal(None, event, {})
        text = "" + wire.take(reply, event)
    except (ValueError, TypeError, LookupError, AttributeError):
        raise Transient("the answer had a part that is not in the provider's format") from None
    if text:
        reply.texts.append(text)
    return text
