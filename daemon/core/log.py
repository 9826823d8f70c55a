"""The daemon's own log. What users write never goes in it."""

import logging
import traceback

log = logging.getLogger("roost")


def log_fault(doing: str, error: BaseException) -> None:
    """Log the type and the frames of an exception. Its text is left out, as it may quote a message."""
    log.error("%s in %s\n%s", type(error).__name__, doing, "".join(traceback.format_tb(error.__traceback__)))
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            log_fault(doing, inner)
