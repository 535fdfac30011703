"""The slow paths of reading Python objects as records, which the engine calls."""

import json
import os
from typing import Any


def find(value: Any, path: str) -> list[Any]:
    """What a dotted path leads to, in a list, or else an empty list."""
    if hasattr(value, "keys") and path in value:
        return [value[path]]
    key, dot, rest = path.partition(".")
    if isinstance(value, list | tuple):
        if not key.isdecimal() or int(key) >= len(value):
            return []
        return find(value[int(key)], rest) if dot else [value[int(key)]]
    return find(value[key], rest) if dot and hasattr(value, "keys") and key in value else []


def to_json(value: Any) -> str | None:
    """None for what JSON cannot hold."""
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError, RecursionError):
        return None


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    for method in ("tolist", "isoformat"):  # Arrays, tensors and their scalars; dates and times.
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError
