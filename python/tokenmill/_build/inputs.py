"""Tells apart the kinds of input that `build` takes."""

import functools
import io
import itertools
import os
import sys
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from typing import Any

from tokenmill import _core
from tokenmill._dataset.dataset import Dataset


def gather(inputs: Any, output: str | os.PathLike[str], keeps_splits: bool = False) -> _core.Inputs:
    """Unless the caller keeps splits apart, built ones stand for their `train`."""
    gathered = _core.Inputs(output)
    if callable(inputs) and not isinstance(inputs, Iterable) and not hasattr(inputs, "__getitem__"):
        _add(gathered, inputs(), f"<{getattr(inputs, '__name__', 'function').strip('<>')}>")
        return gathered
    if keeps_splits:
        gathered.keep_splits()
        if _are_built_splits(inputs) or isinstance(
            inputs, _hub_class("DatasetDict") + _hub_class("IterableDatasetDict")
        ):
            for split, rows in inputs.items():
                _add(gathered, rows, f"<{split}>")
                gathered.set_split_of_last(str(split) if len(inputs) > 1 else "")
            return gathered
    else:
        gathered.take_train()
        if _are_built_splits(inputs):
            inputs = inputs.get("train", inputs)
    is_list = isinstance(inputs, list | tuple)
    if is_list and all(_is_path(item) or _is_table(item) for item in inputs):
        for item in inputs:
            _add(gathered, item)
    else:
        _add(gathered, inputs)
    return gathered


def _are_built_splits(value: Any) -> bool:
    """As `train_test_split` gives."""
    return isinstance(value, dict) and bool(value) and all(isinstance(one, Dataset) for one in value.values())


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | Dataset)


def _hub_class(name: str) -> tuple[Any, ...]:
    """No class unless the user has imported `datasets`."""
    found = getattr(sys.modules.get("datasets"), name, None)
    return (found,) if found else ()


def _is_frame(value: Any) -> bool:
    pandas: Any = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def _is_hub_dataset(value: Any) -> bool:
    """A transform makes rows that the table does not hold, so such a dataset is iterated."""
    return isinstance(value, _hub_class("Dataset")) and value.format["type"] != "custom"


def _is_table(value: Any) -> bool:
    is_arrow = hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")
    return is_arrow or _is_hub_dataset(value) or _is_frame(value)


def _add(gathered: _core.Inputs, source: Any, name: str = "") -> None:
    name = name or f"<{type(source).__name__}>"
    if isinstance(source, Dataset):
        gathered.add_dataset(source._stored)
    elif _is_path(source):
        _add_path(gathered, source)
    elif _is_table(source):
        if isinstance(source, Sized) or not _names_ids(source):
            _add_table(gathered, source, name)
            _tell_rows(gathered, source)
            _tell_first(gathered, source)
        else:
            import pyarrow

            # A stream can be read only once, so the look at its first row takes a whole batch.
            _add(gathered, (batch for batch in pyarrow.RecordBatchReader.from_stream(source)), name)
    elif type(source).__name__ == "LazyFrame":
        raise TypeError("a LazyFrame has no rows yet; pass its collect()")
    elif isinstance(source, io.IOBase):
        raise TypeError("an open file's lines would be taken as bare texts; pass its path instead")
    elif isinstance(source, Mapping):
        rows = _count_rows(source)
        columns = [
            column.to_pylist() if hasattr(column, "to_pylist") else column for column in source.values()
        ]
        _add(gathered, (dict(zip(source, row, strict=True)) for row in zip(*columns, strict=True)), name)
        gathered.set_rows_of_last(rows)
    elif isinstance(source, Iterable) or hasattr(source, "__getitem__"):
        items = iter(source)
        first = list(itertools.islice(items, 1))
        if first and isinstance(first[0], os.PathLike):
            # Path.glob() yields in the file system's order, which differs between machines.
            for path in sorted(map(os.fspath, itertools.chain(first, items))):
                _add_path(gathered, path)
        elif first and hasattr(first[0], "__arrow_c_stream__"):
            from tokenmill._build import arrow

            gathered.add_batches(name, functools.partial(arrow.read_streams, itertools.chain(first, items)))
            _tell_first(gathered, first[0])
        else:
            gathered.add_items(name, itertools.chain(first, items))
            if first and _may_be_ids(first[0]):
                preview = _core.Inputs("")
                preview.add_items(name, first)
                gathered.set_preview_of_last(preview)
            # A loader of batches, say, may have a length that is not its count of items.
            if isinstance(source, Sequence):
                _tell_rows(gathered, source)
    else:
        raise TypeError(f"inputs must be paths or an iterable of records, not {type(source).__name__}")


def _add_table(gathered: _core.Inputs, table: Any, name: str) -> None:
    from tokenmill._build import arrow

    read = arrow.read_hub_dataset if _is_hub_dataset(table) else arrow.read_stream
    gathered.add_batches(name, functools.partial(arrow.read_frame if _is_frame(table) else read, table))


def _count_rows(columns: Mapping[Any, Any]) -> int:
    """Raises unless the mapping is one of columns, and not one of splits or a single record."""

    def is_column(value: Any) -> bool:
        is_nested = isinstance(value, Mapping | Set | Dataset) or _column_names(value) is not None
        return isinstance(value, Sized) and not isinstance(value, str | bytes) and not is_nested

    if not all(map(is_column, columns.values())) or not any(map(len, columns.values())):
        keys = ", ".join(map(repr, itertools.islice(columns, 20)))
        raise TypeError(f"inputs is a mapping, but not of columns with rows; pass one of its values: {keys}")
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns differ in length: {lengths!s:.500}")
    return max(lengths.values())


def _column_names(table: Any) -> list[Any] | None:
    """None for a single column."""
    if _is_frame(table):
        return list(table.columns) if table.ndim == 2 else None
    if (names := getattr(table, "column_names", None)) is None:
        schema = getattr(table, "schema", None)
        names = getattr(schema, "names", None)
    return None if names is None else list(names() if callable(names) else names)


def _names_ids(table: Any) -> bool:
    return any(str(name).endswith(("ids", "labels")) for name in _column_names(table) or ())


def _may_be_ids(item: Any) -> bool:
    if isinstance(item, Mapping):
        return "input_ids" in item or "labels" in item
    return not isinstance(item, str | bytes)


def _tell_first(gathered: _core.Inputs, table: Any) -> None:
    """Lets the engine see whether the rows are token ids, before it reads them."""
    if isinstance(table, Sized) and (_column_names(table) is None or _names_ids(table)):
        preview = _core.Inputs("")
        _add_table(preview, table, "")
        gathered.set_preview_of_last(preview)


def _tell_rows(gathered: _core.Inputs, source: Any) -> None:
    """Shards divide such an input by its rows."""
    if isinstance(source, Sized):
        gathered.set_rows_of_last(len(source))


def _add_path(gathered: _core.Inputs, path: str | os.PathLike[str]) -> None:
    try:
        gathered.add_path(path)
    except OSError as error:
        if not isinstance(path, str) or os.path.lexists(path) or _core.is_url(path) or error.filename != path:
            raise
        hint = f"{error.strerror} (strings are paths here; for texts, pass iter(texts))"
        raise OSError(error.errno, hint, path[:200]) from None
