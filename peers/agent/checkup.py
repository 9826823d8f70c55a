"""Trying the configured providers and MCP servers. No model is called, so it costs nothing."""

import os
from typing import NamedTuple
from urllib.parse import quote

import httpx2
import trio

from ..link import Link
from ..protocol import Json, RoostError
from .keys import Keys
from .providers import ollama
from .providers.endpoint import Endpoint
from .providers.failures import ModelError
from .providers.http import connect
from .providers.models import key_for
from .tools import commands
from .tools.consent import Consent

_PROVIDER_SECONDS, _LOADING_SECONDS, _SERVER_SECONDS = 10, 60, 30


class Outcome(NamedTuple):
    name: str
    problem: str | None


class Checkup(NamedTuple):
    providers: list[Outcome]
    servers: list[Outcome]


async def run(link: Link, dependencies: Json) -> Checkup:
    """`dependencies` is the result of `agents.dependencies`."""
    found = Checkup([], [])
    try:
        keys = Keys(link.home.path, os.environ)
    except RoostError as error:
        return Checkup([Outcome("keys", error.message)], [])
    keys.protect(dependencies["secret_names"])

    async def try_provider(endpoint: Endpoint) -> None:
        problem = await _provider_problem(endpoint, keys)
        found.providers.append(Outcome(endpoint.label, problem and keys.redact(problem)))

    async def try_server(terms: Json) -> None:
        from .tools.servers import Server  # The SDK is slow to load.

        directory, environment = os.getcwd(), commands.inherited(dict(os.environ), dependencies["env"], keys)
        server = Server(terms, Consent(link, directory, ""), directory, environment, keys, _SERVER_SECONDS)
        await server.settled.wait()
        await server.close()
        found.servers.append(Outcome(server.name, server.problem))

    async with trio.open_nursery() as nursery:
        for terms in dependencies["servers"]:
            nursery.start_soon(try_server, terms)
        for endpoint in dependencies["endpoints"]:
            nursery.start_soon(try_provider, Endpoint(endpoint))
    return Checkup(*(sorted(outcomes, key=lambda each: each.name) for outcomes in found))


async def _provider_problem(endpoint: Endpoint, keys: Keys) -> str | None:
    try:
        key = key_for(endpoint, keys)
        with trio.fail_after(_PROVIDER_SECONDS):
            problem = await _listing_problem(endpoint, key)
    except ModelError as error:
        return f"{error.message}."
    except trio.TooSlowError:
        return f"{endpoint.base_url} did not answer within {_PROVIDER_SECONDS} seconds."
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        return f"Cannot connect to {endpoint.base_url}: {str(error) or type(error).__name__}."
    if not problem and endpoint.preset == "ollama":
        with trio.move_on_after(_LOADING_SECONDS):
            endpoint.silent_window = await ollama.window(endpoint, key)
        if endpoint.silent_window and endpoint.silent_window <= ollama.DEFAULT_WINDOW:
            return f"{ollama.advice(endpoint)}."
    return problem


async def _listing_problem(endpoint: Endpoint, key: str | None) -> str | None:
    """Judged by asking for its list of models. Not every server has one, so a missing list is no fault."""
    address, headers = endpoint.base_url, {}
    models = f"{address}/models"
    if endpoint.api_format == "anthropic":
        models, headers = f"{address}/v1/models", {"anthropic-version": "2023-06-01"}
    async with connect(address, key) as http:
        listing = await http.get(models, headers=headers, timeout=None)
        if listing.is_success:
            described = await http.get(f"{models}/{quote(endpoint.model, safe=':')}", headers=headers, timeout=None)
            return _unknown_model(endpoint, described)
    if listing.status_code == 401 and key:
        return f"{address} refuses the key in {endpoint.settings['api_key_env']}."
    if listing.status_code == 401:
        return f"{address} needs a key. Name its variable in `providers.{endpoint.settings['provider']}.api_key_env`."
    # A key may be allowed to call models but not to list them, so 403 proves nothing. 501 means that it has no list.
    if listing.is_server_error and listing.status_code != 501:
        return f"{address} answers with status {listing.status_code}."
    return None


def _unknown_model(endpoint: Endpoint, response: httpx2.Response) -> str | None:
    """A server that cannot describe single models gives 404 too, but does not speak of the model."""
    model = endpoint.model
    speaks_of_it = model in response.text and "/models/" not in response.text and response.text.startswith("{")
    if response.status_code == 404 and speaks_of_it:
        return f"{endpoint.base_url} has no model {model}."
    return None
