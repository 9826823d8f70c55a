"""Which endpoints the settings name. The daemon knows the name of a key's variable, never its value."""

from typing import Literal, NamedTuple

from ...peers.protocol import RoostError
from ..config.provider_settings import ApiFormat, Prices, Provider
from ..config.schema import Settings
from ..table import Result


class Preset(NamedTuple):
    base_url: str | None = None
    api_key_env: str | None = None
    api_format: ApiFormat = "openai-compatible"
    context_window: int = 128_000
    max_output_tokens: int = 8192
    model: str | None = None


PRESETS = {
    "openai": Preset("https://api.openai.com/v1", "OPENAI_API_KEY", max_output_tokens=16_384),
    "anthropic": Preset("https://api.anthropic.com", "ANTHROPIC_API_KEY", "anthropic", 200_000, 16_384),
    "openrouter": Preset("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": Preset("http://127.0.0.1:11434/v1", context_window=32_768),
    # Its server answers with the model that it has loaded, whatever the name.
    "llamacpp": Preset("http://127.0.0.1:8080/v1", context_window=32_768, model="default"),
}
SPELLINGS = {"llama.cpp": "llamacpp"}
"""A dot cannot be part of a setting's key."""
CLAUDE_CODE_ALIASES = {"inherit", "default", "best", "sonnet", "opus", "opusplan", "haiku"}


class Endpoint(Result):
    provider: str
    model: str
    base_url: str
    api_key_env: str | None
    api_format: ApiFormat
    context_window: int
    max_output_tokens: int
    max_output_field: Literal["max_tokens", "max_completion_tokens"]
    prices: Prices | None
    retries: int
    stall_seconds: float
    secret_names: list[str]
    """The variables that hold any provider's key, whether or not this run uses it."""


def is_configured(settings: Settings) -> bool:
    return settings.provider is not None


def secret_names(settings: Settings) -> list[str]:
    return sorted(filter(None, {each.api_key_env for each in (*PRESETS.values(), *settings.providers.values())}))


def endpoints(settings: Settings, model: str | None = None) -> list[Endpoint]:
    """The endpoint to ask, then those to fall back on. `model` replaces the provider's own."""
    if settings.provider is None:
        raise RoostError(
            "NO_PROVIDER",
            "No model provider is set. Run `roost config set provider NAME`, then "
            f"`roost config set providers.NAME.model MODEL`. NAME is one of {', '.join(PRESETS)}, "
            "or your own with a `providers.NAME.base_url`.",
        )
    found: list[Endpoint] = []
    for choice in [model or "inherit", *settings.fallback_models]:
        if (endpoint := _endpoint(settings, *_split(settings, settings.provider, choice))) not in found:
            found.append(endpoint)
    return found


def _split(settings: Settings, provider: str, choice: str) -> tuple[str, str | None]:
    """`MODEL`, `PROVIDER` or `PROVIDER:MODEL`. Models' own names have colons too, as in `qwen3:8b`."""
    head, _, rest = choice.partition(":")
    if head in settings.providers or SPELLINGS.get(head, head) in PRESETS:
        provider, choice = head, rest
    return SPELLINGS.get(provider, provider), choice or None


def _endpoint(settings: Settings, name: str, model: str | None) -> Endpoint:
    own = settings.providers.get(name, Provider())
    preset = PRESETS.get(own.preset or name, Preset())
    base_url = (own.base_url or preset.base_url or "").rstrip("/")
    if not base_url:
        raise RoostError(
            "NO_PROVIDER",
            f"The provider {name} has no address. Run `roost config set providers.{name}.base_url URL`, "
            f"or choose one of {', '.join(PRESETS)}.",
        )
    if model in own.aliases:
        model = own.aliases[model]
    elif model is None or model.removesuffix("[1m]") in CLAUDE_CODE_ALIASES:
        model = own.model or preset.model
    if not model:
        raise RoostError(
            "NO_PROVIDER", f"The provider {name} has no model. Run `roost config set providers.{name}.model MODEL`."
        )
    api_format = own.api_format or preset.api_format
    window = own.context_window or preset.context_window
    return Endpoint(
        provider=name,
        model=model,
        # Anthropic's library adds the version itself.
        base_url=base_url.removesuffix("/v1") if api_format == "anthropic" else base_url,
        # A preset's key belongs to the preset's address.
        api_key_env=own.api_key_env or (preset.api_key_env if base_url == preset.base_url else None),
        api_format=api_format,
        context_window=window,
        max_output_tokens=own.max_output_tokens or max(1, min(preset.max_output_tokens, window // 4)),
        # OpenAI's reasoning models refuse the older name, and several other servers know only that.
        max_output_field="max_completion_tokens" if preset is PRESETS["openai"] else "max_tokens",
        prices=own.prices if model == own.model and None not in (own.prices.input, own.prices.output) else None,
        retries=own.retries,
        stall_seconds=own.stall_seconds,
        secret_names=secret_names(settings),
    )
