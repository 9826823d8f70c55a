"""Finding Ollama's real context window.

Ollama loads a model with as few as 4,096 tokens, whatever the model could hold, and drops the start of a longer
conversation without a word. A request in OpenAI's format cannot ask for more.
"""

import re

from ...protocol import Json
from .endpoint import Endpoint
from .http import fetch_json

DEFAULT_WINDOW = 4096
_ADVISED_WINDOW = 64_000
_NUM_CTX = re.compile(r"^num_ctx\s+(\d+)", re.MULTILINE)


async def context_window(endpoint: Endpoint, key: str | None) -> int | None:
    """Ask Ollama how many tokens it holds of the endpoint's model.

    Returns None if the server does not say. The request that follows then reports whatever is wrong.
    """
    api = f"{endpoint.base_url.removesuffix('/v1')}/api"
    if not endpoint.is_ollama_cloud:
        # Without a prompt this only loads the model, as the next request would. That also undoes a size
        # which another program has asked for, and which would not outlast that request.
        await fetch_json(endpoint, key, f"{api}/generate", {"model": endpoint.model, "stream": False})
        running = await fetch_json(endpoint, key, f"{api}/ps")
        for loaded in running.get("models") or ():
            name = loaded.get("name") or loaded.get("model", "")
            if _short_name(name) == _short_name(endpoint.model) and loaded.get("context_length"):
                return int(loaded["context_length"])
    description = await fetch_json(endpoint, key, f"{api}/show", {"model": endpoint.model})
    if endpoint.is_ollama_cloud or description.get("remote_host"):
        return _trained_window(description)
    if parameter := _NUM_CTX.search(description.get("parameters") or ""):
        return int(parameter[1])
    return DEFAULT_WINDOW if description else None


def small_window_advice(window: int) -> str:
    """Tell the user how to make Ollama hold more than `window` tokens."""
    size = max(_ADVISED_WINDOW, 2 * window)
    return (
        f"Ollama holds only {window:,} tokens of this model, and would silently cut the conversation. "
        f"Start it with `OLLAMA_CONTEXT_LENGTH={size} ollama serve`, or raise the context length in its app. "
        "A `num_ctx` in the model's Modelfile, and the model's own limit, outweigh both"
    )


def _short_name(model: str) -> str:
    """Drop the default registry, namespace and tag from a model's name."""
    return model.lower().removeprefix("registry.ollama.ai/").removeprefix("library/").removesuffix(":latest")


def _trained_window(description: Json) -> int | None:
    """Return the most tokens that the model itself can hold, which is what Ollama's cloud gives it."""
    facts = description.get("model_info") or {}
    return next((int(value) for name, value in facts.items() if name.endswith(".context_length")), None)
