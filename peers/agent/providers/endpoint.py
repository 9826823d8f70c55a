"""One model at one address: what the settings say of it, what is listed of it, and what its server has shown."""

import functools
from typing import Literal

from ... import prices
from ...prices import Tokens
from ...protocol import Json

Demand = Literal["thought_signature", "reasoning_content", "thinking"]


class Endpoint:
    def __init__(self, settings: Json) -> None:
        """`settings` is one of the daemon's `endpoints`."""
        self.settings = settings
        self.model: str = settings["model"]
        self.base_url: str = settings["base_url"]
        self.preset: str | None = settings["preset"]
        self.api_format: str = settings["api_format"]
        self.context_window: int = settings["context_window"]
        self.max_output_tokens: int = settings["max_output_tokens"]
        self.label = f"{settings['provider']}:{self.model}"
        self.resting_until = 0.0
        """After it has failed, it is passed over until then."""
        self.is_measured = False
        """Whether its real context window has been looked for."""
        self.silent_window: int | None = None
        """The size past which its server would cut a conversation without saying so."""
        self.demanded_reasoning: Demand | None = None
        """The field that its server has refused a conversation for lacking."""
        self.takes_reasoning = True
        """Some servers stream their reasoning in a field that they refuse in a request."""
        self._own_prices = {part: price for part, price in (settings["prices"] or {}).items() if price is not None}

    @property
    def is_ollama_cloud(self) -> bool:
        """Ollama passes such a model's requests on to its paid service."""
        is_cloud = self.model.endswith((":cloud", "-cloud")) or self.base_url.startswith("https://ollama.com/")
        return self.preset == "ollama" and is_cloud

    @functools.cached_property
    def listed(self) -> prices.ListedModel | None:
        """What a company charges for a model, and lets it hold, says nothing of a copy on one's own server."""
        if self._is_self_hosted or (self._has_own_prices and not self.settings["is_window_assumed"]):
            return None
        return prices.find(self.model, base_url=self.base_url, provider=self.preset)

    @property
    def _is_self_hosted(self) -> bool:
        return self.preset in ("ollama", "llamacpp")

    @property
    def _has_own_prices(self) -> bool:
        return {"input", "output"} <= self._own_prices.keys()

    @property
    def has_known_cost(self) -> bool:
        """OpenRouter reports the cost of each answer."""
        return self.preset == "openrouter" or self.cost_usd(Tokens(0)) is not None

    def cost_usd(self, tokens: Tokens) -> float | None:
        own = self._own_prices
        if self._has_own_prices:
            return sum(count * own.get(part, own["input"]) / 1e6 for part, count in tokens._asdict().items())
        if self._is_self_hosted and not self.is_ollama_cloud:
            return 0.0
        return self.listed.cost_usd(tokens, own) if self.listed else None

    def hold(self, window: int) -> None:
        """Take this as its context window, and keep an answer from filling most of it."""
        self.context_window = window
        if self.max_output_tokens > window // 2:
            self.max_output_tokens = max(1, window // 4)
