"""Checks and converts arguments, with errors that name them."""

from __future__ import annotations

import operator
import os

from tokenmill import _core

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Any, Protocol, SupportsIndex, TypeAlias

    class TransformersTokenizer(Protocol):
        def save_pretrained(self, save_directory: str, /) -> Any: ...

    TokenizerLike: TypeAlias = str | os.PathLike[str] | _core.Tokenizer | TransformersTokenizer


def count(name: str, value: SupportsIndex, bits: int = 64, least: int = 0) -> int:
    """The value as an unsigned integer."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number < 2**bits:
        raise ValueError(f"{name} must be from {least} to 2^{bits} - 1, not {number}")
    return number


def positive(name: str, value: SupportsIndex | None) -> int | None:
    return None if value is None else count(name, value, 63, least=1)


def thread_count(threads: SupportsIndex | None) -> int:
    """The engine takes 0 for every core."""
    number = 0 if threads is None else count("threads", threads)
    if number > 1024:
        raise ValueError(f"threads must be from 0 to 1024, not {number}")
    return number


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(f'"{one}"' for one in choices)
        raise ValueError(f"{name} must be one of {listed}, not {value!r}")
    return value


def text(name: str, value: str | None) -> str:
    """The engine takes an empty text for None."""
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {value!r}")
    return value or ""


def texts(name: str, value: str | Iterable[str] | None) -> list[str]:
    """One text stands for a list of one."""
    if value is None:
        return []
    items: list[Any] = list(value) if hasattr(value, "__iter__") and not isinstance(value, str) else [value]
    return [text(name, item) for item in items]


def path_text(name: str, value: str | os.PathLike[str]) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be a str or a path, not {type(value).__name__}")
    return os.fspath(value)


def assign(options: object, name: str, value: Any) -> None:
    """Sets an option of the engine's, whose own error would list C++ types."""
    try:
        setattr(options, name, value)
    except TypeError:
        raise TypeError(f"{name} cannot be {value!r}") from None


def build_options(**given: Any) -> _core.BuildOptions:
    """The engine's table of options checks and converts each value."""
    options = _core.BuildOptions()
    for name, value in given.items():
        options.set(name, value)
    return options


def output_path(output: str | os.PathLike[str] | None) -> str:
    """The engine takes an empty path for the cache folder, which users must ask for with None."""
    if output is None:
        return ""
    if not path_text("output", output):
        raise ValueError("output is empty; pass None for the cache folder")
    return os.fspath(output)


def loaded(tokenizer: TokenizerLike, name: str = "tokenizer", *, for_chats: bool = False) -> _core.Tokenizer:
    if isinstance(tokenizer, str | os.PathLike):
        return _core.Tokenizer.load(tokenizer)
    if isinstance(tokenizer, _core.Tokenizer):
        return tokenizer
    from tokenmill._tokenizer.foreign import from_transformers, is_from_transformers

    if not is_from_transformers(tokenizer):
        raise TypeError(
            f"{name} must be a name, a path, a tokenmill.Tokenizer or a transformers tokenizer, "
            f"not {type(tokenizer).__name__}"
        )
    return from_transformers(tokenizer, for_chats=for_chats)
