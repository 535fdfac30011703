"""What the Loader, Sequences and the Megatron datasets share."""

from __future__ import annotations

from tokenmill._arguments import choice, path_text
from tokenmill._dataset import dataset

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    import os
    from collections.abc import Callable
    from typing import Any, TypeAlias

    Data: TypeAlias = dataset.Dataset | str | os.PathLike[str]


class Size(int):
    """An int that a loop may move to a device along with the tensors of its batch."""

    def to(self, *_: Any, **__: Any) -> Size:
        return self

    cpu = cuda = pin_memory = to


def as_dataset(data: Data) -> dataset.Dataset:
    return data if isinstance(data, dataset.Dataset) else dataset.open(path_text("data", data))


def with_boolean_masks(batch: dict[str, Any], slot_masks: list[str]) -> dict[str, Any]:
    """`ids[mask]` means something else for integers."""
    for name in slot_masks:
        if name in batch:
            batch[name] = batch[name] != 0
    return batch


def wrapper(format: str, pin_memory: bool | None) -> Callable[[Any], Any] | None:
    """What turns a NumPy array into the format's own."""
    if choice("format", format, ("numpy", "torch")) == "numpy":
        if pin_memory:
            raise ValueError('pin_memory needs format="torch"')
        return None
    import torch

    as_tensor: Callable[[Any], Any] = torch.from_numpy
    if pin_memory is False or not torch.cuda.is_available():
        return as_tensor
    # torch's own pinned memory is not reused while a copy to the device may still be reading it.
    return lambda array: as_tensor(array).pin_memory()
