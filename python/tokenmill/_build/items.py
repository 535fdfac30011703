"""The slow paths of reading Python objects as records, which the engine calls."""

import base64
import json
import os
from datetime import timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID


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
        return _dumps(value)
    except (TypeError, ValueError, RecursionError):
        return None


def unfit_type(value: Any) -> str:
    """The type of the part that JSON cannot hold, or else of the whole."""
    try:
        _dumps(value)
    except _UnfitError as error:
        return str(error)
    except (TypeError, ValueError, RecursionError):
        pass
    return type(value).__name__


class _UnfitError(TypeError):
    pass


def _dumps(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain)
    except _UnfitError:
        return json.dumps(_with_files_as_base64(value), ensure_ascii=False, default=_plain)


def _with_files_as_base64(value: Any, key: Any = None) -> Any:
    """`datasets` stores an image or a sound as {"bytes", "path"}. Other bytes must not turn into text."""
    if isinstance(value, dict):
        return {name: _with_files_as_base64(member, name) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_with_files_as_base64(item) for item in value]
    return base64.b64encode(value).decode() if key == "bytes" and isinstance(value, bytes) else value


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Decimal | UUID | timedelta) or type(value).__name__ in ("Period", "Interval"):
        return str(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values.
        return None
    for method in ("tolist", "isoformat"):  # Arrays, tensors and their scalars; dates and times.
        if hasattr(value, method):
            return getattr(value, method)()
    raise _UnfitError(type(value).__name__)
