"""Users' ways to name rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tokenmill import _core
from tokenmill._arguments import count, texts

if TYPE_CHECKING:
    from tokenmill._dataset.dataset import Dataset


def row_numbers(rows: Iterable[Any], size: int | None) -> NDArray[np.uint64]:
    """With a size, negative numbers count from the end, and booleans are a mask."""
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise TypeError(f"rows must be a slice, a range or a list of numbers, not {rows!r}")
    numbers = np.asarray(rows if isinstance(rows, Sequence) or hasattr(rows, "__array__") else list(rows))
    if numbers.size == 0:
        return np.zeros(0, np.uint64)
    if numbers.ndim == 1 and numbers.dtype == bool and size is not None:
        if len(numbers) != size:
            raise IndexError(f"a mask of {len(numbers):,} does not fit {size:,} rows")
        return np.flatnonzero(numbers).astype(np.uint64)
    if numbers.ndim != 1 or numbers.dtype.kind not in "iu":
        raise TypeError(f"rows must be a flat list of integers, not {numbers.dtype} of shape {numbers.shape}")
    for row in int(numbers.min()), int(numbers.max()):
        if row < -(size or 0) or (size is not None and row >= size):
            raise IndexError(f"no row {row}" + ("" if size is None else f" in a dataset of {size:,}"))
    numbers = numbers.astype(np.int64)
    numbers[numbers < 0] += size or 0
    return numbers.view(np.uint64)


def view_of(stored: _core.Dataset, rows: slice | Iterable[Any]) -> _core.Dataset:
    if isinstance(rows, slice):
        rows = range(len(stored))[rows]
    if isinstance(rows, range):
        if rows.step == 1 and 0 <= rows.start <= rows.stop <= len(stored):
            return _core.view_of_range(stored, rows.start, rows.stop)
        rows = np.arange(rows.start, rows.stop, rows.step)
    return _core.view_of_rows(stored, row_numbers(rows, len(stored)))


def rows_in_whole(stored: _core.Dataset) -> range | NDArray[np.uint64]:
    rows = _core.rows_in_whole(stored)
    return range(*rows) if isinstance(rows, tuple) else rows


def matching_rows(
    dataset: Dataset,
    function: Callable[..., Any],
    with_indices: bool,
    input_columns: str | Sequence[str] | None,
    batch_size: int | None,
) -> NDArray[np.bool_]:
    """`batch_size` is None to call the function for each row."""
    names = texts("input_columns", input_columns)

    def call(values: dict[str, Any], where: int | list[int]) -> Any:
        arguments = [values[name] for name in names] if names else [values]
        verdict = function(*arguments, where) if with_indices else function(*arguments)
        if verdict is None:
            raise TypeError("the filter returned None, and not whether to keep the row")
        return verdict

    size = len(dataset)
    if batch_size is None:
        return np.fromiter((bool(call(dataset[row], row)) for row in range(size)), bool, size)
    mask = np.zeros(size, bool)
    for first in range(0, size, count("batch_size", batch_size, least=1)):
        rows = list(range(first, min(first + batch_size, size)))
        verdicts = np.asarray(call(dataset[first : first + batch_size], rows))
        if verdicts.shape != (len(rows),):
            raise ValueError(f"the filter must return one boolean for each of a batch's {len(rows)} rows")
        mask[first : first + batch_size] = verdicts
    return mask


def unused_seed(stored: _core.Dataset, seed: int, used: tuple[int, ...]) -> int:
    """The hashes that chose a side cannot split it again."""
    seed = count("seed", seed, 32)
    while seed in used or _core.is_side_of_draw(stored, seed):
        seed = (seed + 1) % 2**32
    return seed


def train_and_test(stored: _core.Dataset, test_size: float, seed: int) -> tuple[_core.Dataset, _core.Dataset]:
    if isinstance(test_size, float | np.floating):
        if 0 < test_size < 1:
            return _core.split_by_share(stored, float(test_size), seed)
    elif 0 < count("test_size", test_size) < len(stored):
        return _core.split_by_count(stored, int(test_size), seed)
    raise ValueError(
        f"test_size must be a share between 0 and 1, or a count below {len(stored):,}, not {test_size}"
    )
