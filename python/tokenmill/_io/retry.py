"""Tries a request again after faults that may pass, for as long as the server asks to be left alone."""

import email.utils
import math
import re
import time
from collections.abc import Callable
from typing import TypeVar

from tokenmill._core import Error

T = TypeVar("T")

_PAUSES = (0.1, 0.5, 2, 8, 20)
# The hub's limits start anew every five minutes.
_LONGEST_PAUSE = 600


def retrying(action: Callable[[], T]) -> T:
    pauses = iter(_PAUSES)
    while True:
        try:
            return action()
        except Exception as error:
            cause = cause_of(error)
            pause = max(next(pauses, math.inf), asked_pause(cause))
            if not may_pass(cause) or pause > _LONGEST_PAUSE or hasattr(error, "is_given_up"):
                vars(error)["is_given_up"] = True  # Or a caller that retries would multiply the tries.
                raise
        time.sleep(pause)


def cause_of(error: BaseException) -> BaseException:
    """fsspec reports every fault of a web server, and the hub's client some of its own, as a missing file."""
    return error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error


def status_of(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    status = getattr(error, "status", 0) or getattr(error, "code", 0) or getattr(response, "status_code", 0)
    return status if isinstance(status, int) and 400 <= status < 600 else None


def may_pass(error: BaseException) -> bool:
    if status := status_of(error):
        return status >= 500 or status in (408, 429)
    lasting = (Error, FileNotFoundError, PermissionError, ValueError, TypeError, ImportError)
    return not isinstance(error, (*lasting, NotImplementedError)) and not re.search(
        "Credential|NoSuch|Validation|Offline", type(error).__name__
    )


def asked_pause(error: BaseException) -> float:
    """In the order of the hub's client, which also adds a second, as the server has rounded down."""
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    limit = re.search(r";\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)", headers.get("RateLimit", ""))
    asked = limit[1] if limit and status_of(error) == 429 else headers.get("Retry-After", "").strip()
    if asked.isdecimal():
        return int(asked) + 1
    date = email.utils.parsedate_tz(asked)
    return email.utils.mktime_tz(date) - time.time() + 1 if date else 0
