"""Operations from datasets to a dataset."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from tokenmill import _core
from tokenmill._arguments import assign, count, output_path, path_text, texts, thread_count
from tokenmill._dataset.dataset import Dataset, dataset_of

DatasetLike: TypeAlias = str | os.PathLike[str] | Dataset


def select(
    datasets: DatasetLike | Iterable[DatasetLike],
    output: str | os.PathLike[str],
    *,
    rows: slice | range | str | None = None,
    exclude_rows: Iterable[int] | str | os.PathLike[str] = (),
    min_length: int | None = None,
    max_length: int | None = None,
    where: str | Sequence[str] = (),
    shuffle: bool = False,
    seed: int | None = None,
    max_tokens: int | float | str | None = None,
    validation_share: float = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: bool = True,
) -> Dataset:
    """Subsets, shuffles or splits datasets, as `tokenmill select` does, and returns the new `Dataset`.

    `datasets` is a `Dataset`, a path or a list of those. `rows` is a slice, a range or a text such as
    "0:1000". `exclude_rows` is a list of row numbers, or a file of them. If the output has splits, the result
    is `train`.
    """
    options = _core.SelectOptions()
    if rows is not None:
        options.set_rows(_range_text(rows))
    if isinstance(exclude_rows, str | os.PathLike):
        options.exclude_file(exclude_rows)
    else:
        from tokenmill._dataset.rows import row_numbers

        options.exclude(row_numbers(exclude_rows, None))
    if min_length is not None:
        options.min_length = count("min_length", min_length, 63)
    if max_length is not None:
        options.max_length = count("max_length", max_length, 63)
    if max_tokens is not None:
        options.set_max_tokens(str(max_tokens))
    if seed is not None:
        options.seed = count("seed", seed, 32)
    options.where, options.shuffle = texts("where", where), bool(shuffle)
    assign(options, "validation_share", validation_share)
    return first_of(
        _core.select(given(datasets), needed(output), options, writing(threads, memory, progress))
    )


def merge(
    datasets: DatasetLike | Iterable[DatasetLike],
    output: str | os.PathLike[str] | None = None,
    *,
    in_place: bool = False,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: bool = True,
) -> Dataset:
    """Joins datasets, or the shards of a build, as `tokenmill merge` does, and returns the new `Dataset`.

    With `in_place=True` there is no `output`: `datasets` is the folder that holds them, and no row is copied.
    """
    if bool(in_place) != (output is None):
        raise ValueError("pass either output or in_place=True")
    if output is not None:
        return first_of(_core.merge(given(datasets), needed(output), writing(threads, memory, progress)))
    if not isinstance(datasets, str | os.PathLike):
        raise ValueError("in_place=True takes the one folder that holds the datasets")
    return dataset_of(_core.merge_in_place(datasets))


def given(datasets: DatasetLike | Iterable[DatasetLike]) -> list[Any]:
    if hasattr(datasets, "keys"):
        raise TypeError("a mapping's datasets would be mixed; pass one of its values, or a list of them")
    is_one = isinstance(datasets, str | os.PathLike | Dataset) or not isinstance(datasets, Iterable)
    items: list[Any] = [datasets] if is_one else list(datasets)  # type: ignore[arg-type]
    return [item._stored if isinstance(item, Dataset) else path_text("datasets", item) for item in items]


def needed(output: str | os.PathLike[str]) -> str:
    return output_path(path_text("output", output))


def writing(threads: int | None, memory: int | str | None, progress: bool) -> _core.Writing:
    return _core.Writing(thread_count(threads), "" if memory is None else str(memory), bool(progress))


def first_of(results: list[tuple[str, Any]]) -> Dataset:
    splits = dict(results)
    return dataset_of(splits.get("train", results[0][1]))


def _range_text(rows: slice | range | str) -> str:
    if isinstance(rows, str):
        return rows
    if not isinstance(rows, slice | range) or rows.step not in (None, 1):
        raise TypeError(
            "rows must be a range or a slice without a step; for others, save dataset.select(rows)"
        )
    return ":".join("" if end is None else str(count("rows", end, 63)) for end in (rows.start, rows.stop))
