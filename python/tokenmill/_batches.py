"""What the Loader and the Megatron datasets share."""

from __future__ import annotations

import operator

from tokenmill import _dataset

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    import os
    from collections.abc import Callable
    from typing import Any, SupportsIndex, TypeAlias

    Data: TypeAlias = _dataset.Dataset | str | os.PathLike[str]


def as_dataset(data: Data) -> _dataset.Dataset:
    return data if isinstance(data, _dataset.Dataset) else _dataset.open(data)


def count(name: str, value: SupportsIndex, bits: int = 64) -> int:
    """The value as an unsigned integer, or an error that names it."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not 0 <= number < 2**bits:
        raise ValueError(f"{name} must be from 0 to 2^{bits} - 1, not {number}")
    return number


def wrapper(format: str, pin_memory: bool | None) -> Callable[[Any], Any] | None:
    """What turns a NumPy array into the format's own."""
    if format == "numpy":
        if pin_memory:
            raise ValueError('pin_memory needs format="torch"')
        return None
    if format != "torch":
        raise ValueError(f'format must be "numpy" or "torch", not {format!r}')
    import torch

    as_tensor: Callable[[Any], Any] = torch.from_numpy
    if pin_memory is False or not torch.cuda.is_available():
        return as_tensor
    # torch's own pinned memory is not reused while a copy to the device may still be reading it.
    return lambda array: as_tensor(array).pin_memory()
