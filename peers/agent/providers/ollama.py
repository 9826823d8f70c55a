"""Ollama's real context window.

Ollama loads a model with as few as 4,096 tokens, whatever the model could hold, and drops the start of a longer
conversation without a word. A request in OpenAI's format cannot ask for more.
"""

import re

from ...protocol import Json
from .endpoint import Endpoint
from .http import fetch

DEFAULT_WINDOW = 4096
ADVISED_WINDOW = 64_000
_NUM_CTX = re.compile(r"^num_ctx\s+(\d+)", re.MULTILINE)


async def window(endpoint: Endpoint, key: str | None) -> int | None:
    """None if the server does not say. The request that follows then reports whatever is wrong."""
    api, named = f"{endpoint.base_url.removesuffix('/v1')}/api", {"model": endpoint.model}
    if not endpoint.is_ollama_cloud:
        # Without a prompt this only loads the model, as the next request would. That also undoes a size
        # which another program has asked for, and which would not outlast that request.
        await fetch(endpoint, key, f"{api}/generate", named | {"stream": False})
        for loaded in (await fetch(endpoint, key, f"{api}/ps")).get("models") or ():
            if _short(loaded.get("name") or loaded.get("model", "")) == _short(endpoint.model) and loaded.get(
                "context_length"
            ):
                return int(loaded["context_length"])
    shown = await fetch(endpoint, key, f"{api}/show", named)
    if endpoint.is_ollama_cloud or shown.get("remote_host"):
        return _trained_window(shown)
    if parameter := _NUM_CTX.search(shown.get("parameters") or ""):
        return int(parameter[1])
    return DEFAULT_WINDOW if shown else None


def advice(endpoint: Endpoint) -> str:
    size = max(ADVISED_WINDOW, 2 * (endpoint.silent_window or 0))
    return (
        f"Ollama holds only {endpoint.silent_window:,} tokens of this model, and would silently cut the conversation. "
        f"Start it with `OLLAMA_CONTEXT_LENGTH={size} ollama serve`, or raise the context length in its app. "
        "A `num_ctx` in the model's Modelfile, and the model's own limit, outweigh both"
    )


def _short(name: str) -> str:
    return name.lower().removeprefix("registry.ollama.ai/").removeprefix("library/").removesuffix(":latest")


def _trained_window(shown: Json) -> int | None:
    facts = shown.get("model_info") or {}
    return next((int(value) for name, value in facts.items() if name.endswith(".context_length")), None)
