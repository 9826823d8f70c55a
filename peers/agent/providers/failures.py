"""What a failed attempt means: whether to try again, and when."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal

Kind = Literal["limit", "auth", "context", "other"]

OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|prompt is too long|input is too long|request_too_large", re.IGNORECASE
)
OUT_OF_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_error", re.IGNORECASE)
STATUS_OF_TYPE = {
    "rate_limit_error": 429,
    "authentication_error": 401,
    "permission_error": 403,
    "invalid_request_error": 400,
}
"""An error in the middle of a stream has no status of its own."""


class ModelError(Exception):
    """No answer could be had. `reset_in` is the seconds that the provider asked for, if it did."""

    def __init__(self, message: str, kind: Kind = "other", reset_in: float | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.kind: Kind = kind
        self.reset_in = reset_in


class Transient(ModelError):
    """The same request may succeed later."""


def refusal(status: int | None, body: Any, headers: Mapping[str, str]) -> ModelError:
    detail = body.get("error", body) if isinstance(body, dict) else body
    fields = detail if isinstance(detail, dict) else {}
    words = " ".join(str(fields.get("message") or detail or "no reason given").split())
    message = f"{words} (HTTP {status})" if status else words
    if status is None:
        code = fields.get("code")
        status = code if isinstance(code, int) else STATUS_OF_TYPE.get(str(fields.get("type")), 500)
    wait = retry_after(headers)
    if status == 402 or OUT_OF_CREDIT.search(str(detail)):
        return ModelError(message, "limit", wait)
    if status == 429:
        return Transient(message, "limit", wait)
    if status in (401, 403):
        return ModelError(message, "auth")
    if status == 413 or OVERFLOW.search(str(detail)):
        return ModelError(message, "context")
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
