"""What a failed attempt means: whether to try again, and when."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal

Kind = Literal["limit", "auth", "context", "other"]

OVERFLOW = re.compile(
    "|".join(
        (
            r"context[ _-]?(length|size|window|limit|overflow)",  # OpenAI, OpenRouter, vLLM, llama.cpp, LM Studio
            r"(prompt|input|conversation|messages?)( is| was| are)? too (long|large)",  # Anthropic, Bedrock, Ollama
            r"request_too_large|request exceeds the maximum size",  # Anthropic
            r"(input|prompt) token(s| count).{0,60}exceed",  # Google, Copilot, OpenAI
            r"max(imum)?[ _](prompt|input|model|sequence|seq)[ _](length|len|tokens)",  # xAI, vLLM, SGLang
            r"reduce the (length|size) of (the|your) (messages|prompt|input)",  # Groq, Cerebras
            r"exceed(s|ed)? (the )?(model'?s? )?token limit|token limit exceeded",  # Moonshot
            r"range of input length|(input|prompt) (length )?exceeds?",  # Alibaba, Z.ai
            r"too many (input )?tokens",  # Cohere, Bedrock
            r"`inputs` (tokens \+ `max_new_tokens` must|must have less than)",  # Hugging Face, Together
        )
    ),
    re.IGNORECASE,
)
OUT_OF_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_error", re.IGNORECASE)
STATUS_OF_TYPE = {
    "rate_limit_error": 429,
    "authentication_error": 401,
    "permission_error": 403,
    "billing_error": 402,
    "not_found_error": 400,
    "invalid_request_error": 400,
    "rate_limit_exceeded": 429,
    "invalid_prompt": 400,
}
"""An error in the middle of a stream has no status of its own, only a type or a code."""
_CAUSE_FIELDS = ("message", "msg", "detail", "error", "errors")
_MOST_DEPTH = 8


class ModelError(Exception):
    """No answer could be had. `reset_in` is the seconds that the provider asked for, if it did."""

    def __init__(self, message: str, kind: Kind = "other", reset_in: float | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.kind: Kind = kind
        self.reset_in = reset_in


class Transient(ModelError):
    """The same request may succeed later."""


class NoSuchPath(ModelError):
    """The server may not speak this format at all."""


def _parsed(body: Any) -> Any:
    try:
        return json.loads(body) if isinstance(body, str) else body
    except (ValueError, RecursionError):
        return body


def _causes(body: Any, depth: int = 0) -> list[str]:
    """The messages in an error. A gateway's own says little, and has that of the provider behind it within."""
    body = _parsed(body)
    if isinstance(body, list) and depth < _MOST_DEPTH:
        return [cause for each in body for cause in _causes(each, depth + 1)]
    if not isinstance(body, dict) or depth >= _MOST_DEPTH:
        return [str(body)] if body else []
    causes = _causes([body.get(name) for name in _CAUSE_FIELDS], depth)
    if "msg" in body and isinstance(body.get("loc"), list):  # A server built on pydantic names the field apart.
        causes.insert(0, ".".join(map(str, body["loc"])))
    if isinstance(upstream := body.get("metadata"), dict):
        causes += _causes([upstream.get(name) for name in ("provider_name", "raw", "reasons")], depth)
    return causes or [json.dumps(body, ensure_ascii=False)]


def refusal(status: int | None, body: Any, headers: Mapping[str, str]) -> ModelError:
    """`body` is the error as JSON, parsed or not, or any other text."""
    body = _parsed(body)
    words = " ".join(": ".join(dict.fromkeys(_causes(body))).split()) or "no reason given"
    message, detail = f"{words} (HTTP {status})" if status else words, f"{words} {body}"
    if status is None:
        fields = body.get("error", body) if isinstance(body, dict) else {}
        code, kind = (fields.get("code"), fields.get("type")) if isinstance(fields, dict) else (None, None)
        status = code if isinstance(code, int) else STATUS_OF_TYPE.get(str(code), STATUS_OF_TYPE.get(str(kind), 500))
    wait = retry_after(headers)
    if status == 402 or OUT_OF_CREDIT.search(detail):
        return ModelError(message, "limit", wait)
    if status == 429:
        return Transient(message, "limit", wait)
    if status in (401, 403):
        return ModelError(message, "auth")
    if status == 413 or OVERFLOW.search(detail):
        return ModelError(message, "context")
    if status in (404, 405, 501):
        return NoSuchPath(message)
    return Transient(message, "other", wait) if status in (408, 409) or status >= 500 else ModelError(message)


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit_seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        text = headers.get(name, "")
        try:
            seconds = float(text) * unit_seconds
        except ValueError:
            date = parsedate_tz(text)
            seconds = mktime_tz(date) - time.time() if date and date[0] <= 9999 else math.nan
        if math.isfinite(seconds):
            return max(0.0, seconds)
    return None
