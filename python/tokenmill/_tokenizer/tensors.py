"""Turns columns into NumPy arrays or torch tensors. Each library is imported when first asked for."""

from typing import Any


def tensor_kind(return_tensors: Any) -> str | None:
    kind: str | None = getattr(return_tensors, "value", return_tensors)
    if kind not in (None, "np", "pt"):
        raise ValueError(f'return_tensors={kind!r} is not supported; pass "np", "pt" or None')
    return kind


def is_row(value: Any) -> bool:
    """Whether this is a list, an array or a tensor, and not one number."""
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def to_tensor(name: str, column: Any, kind: str) -> Any:
    """Shares an array's memory. Rows of unequal length give NumPy an array of arrays, as in transformers."""
    import numpy as np

    has_rows = isinstance(column, list | tuple) and len(column) > 0 and is_row(column[0])
    if has_rows and len(set(map(len, column))) > 1:
        if kind == "pt":
            raise ValueError(
                f"the rows of {name!r} differ in length, so they make no tensor\n"
                "  Pass padding=True and truncation=True. Columns such as labels are not padded."
            )
        rows = np.empty(len(column), object)
        for i, row in enumerate(column):
            rows[i] = np.asarray(row, None if len(row) else np.int64)
        return rows
    if isinstance(column, list) and not (len(column[0]) if has_rows else column):
        column = np.asarray(column, np.int64)
    if kind == "np":
        return np.asarray(column)

    import torch

    if has_rows and isinstance(column[0], torch.Tensor):
        return torch.stack(list(column))
    try:
        return torch.as_tensor(np.asarray(column) if has_rows and hasattr(column[0], "ndim") else column)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{name!r} makes no tensor: {error}") from error
