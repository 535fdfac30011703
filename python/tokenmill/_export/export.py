"""`tokenmill export`, as a function."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from tokenmill import _core
from tokenmill._arguments import choice, count, path_text, positive, text, texts, thread_count
from tokenmill._dataset.dataset import Dataset, open

Data = str | os.PathLike[str] | Dataset


def export(
    dataset: Data | Mapping[str, Data],
    output: str | os.PathLike[str],
    *,
    to: str,
    layout: Literal["windows", "padded", "packed"] | None = None,
    length: int | None = None,
    columns: str | Sequence[str] | None = None,
    shard_size: int | str | None = None,
    threads: int | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Writes a dataset in another trainer's format.

    Returns the dict that `tokenmill export --json` prints, whose "configuration" has the lines to give the
    trainer.

    Args:
        dataset: A `Dataset`, a path, a folder of splits, or `{split: dataset}`.
        to: "datasets", "parquet", "nanogpt", "llmc", "olmo", "datatrove", "mds", "litdata" or "bridge".
        layout, length: What a sample is and the sequence length, as for `Loader`. No padding is stored.
        columns: The columns to write besides the ids and labels. The default is all.
        shard_size: The approximate size of each file before compression, in bytes or as in "64M".
    """
    if shard_size is not None and not isinstance(shard_size, str):
        shard_size = str(count("shard_size", shard_size))
    result = _core.export(
        _splits_of(dataset),
        path_text("output", output),
        choice("to", to, _core.export_formats()),
        None if layout is None else choice("layout", layout, ("windows", "padded", "packed")),
        positive("length", length),
        None if columns is None else texts("columns", columns),
        shard_size,
        thread_count(threads),
        bool(progress),
    )
    return dict(json.loads(result))


def _splits_of(data: Data | Mapping[str, Data]) -> str | list[tuple[str, _core.Dataset]]:
    if isinstance(data, Dataset):
        return [("", data._stored)]
    if not isinstance(data, Mapping):
        return path_text("dataset", data)
    return [
        (text("a split's name", name), (each if isinstance(each, Dataset) else open(each))._stored)
        for name, each in data.items()
    ]
