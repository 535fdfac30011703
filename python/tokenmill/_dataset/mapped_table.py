"""The table under `Dataset.to_datasets()`."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from datasets.table import InMemoryTable

from tokenmill._dataset.rows import rows_in_whole
from tokenmill._dataset.tables import to_arrow

if TYPE_CHECKING:
    from tokenmill._dataset.dataset import Dataset

# A method of InMemoryTable, and its arguments.
Step = tuple[str, tuple[Any, ...], dict[str, Any]]


class MappedTable(InMemoryTable):  # type: ignore[misc]
    """Pickles as its dataset and the steps since, or each worker of `map` would be sent a copy of all ids."""

    def __init__(self, table: pa.Table, dataset: Dataset, steps: tuple[Step, ...] = ()) -> None:
        super().__init__(table)
        self._dataset, self._steps = dataset, steps

    def __reduce__(self) -> tuple[Any, ...]:
        return map_table, (self._dataset, self._steps)

    def __deepcopy__(self, memo: dict[int, Any]) -> MappedTable:
        return self

    def _step(self, name: str, /, *arguments: Any, **options: Any) -> MappedTable:
        table = getattr(InMemoryTable, name)(self, *arguments, **options).table
        return MappedTable(table, self._dataset, (*self._steps, (name, arguments, options)))

    append_column = functools.partialmethod(_step, "append_column")
    cast = functools.partialmethod(_step, "cast")
    drop = functools.partialmethod(_step, "drop")
    rename_columns = functools.partialmethod(_step, "rename_columns")
    replace_schema_metadata = functools.partialmethod(_step, "replace_schema_metadata")
    select = functools.partialmethod(_step, "select")
    slice = functools.partialmethod(_step, "slice")


def indices_of(dataset: Dataset) -> InMemoryTable | None:
    """Where a view's rows are in its `map_table`. None if that has just them."""
    rows = rows_in_whole(dataset._stored)
    # A copy, since pyarrow releases no array at exit, and nanobind would then report its owner as leaked.
    return None if isinstance(rows, range) else InMemoryTable.from_pydict({"indices": rows.copy()})


def map_table(dataset: Dataset, steps: tuple[Step, ...] = ()) -> MappedTable:
    whole = to_arrow(dataset, whole=not isinstance(rows_in_whole(dataset._stored), range))
    schema = pa.schema([field.with_type(_plain_type(field.type)) for field in whole.schema])
    batches = [each for batch in whole.to_batches() for each in _with_plain_lists(batch, schema)]
    table = MappedTable(pa.Table.from_batches(batches, schema), dataset)
    for name, arguments, options in steps:
        table = table._step(name, *arguments, **options)
    return table


def _plain_type(kind: pa.DataType) -> pa.DataType:
    return pa.list_(kind.value_type) if pa.types.is_large_list(kind) else kind


def _with_plain_lists(batch: pa.RecordBatch, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """The columns that `map` adds have offsets of 32 bits, and TRL packs only columns that are alike."""
    arrays = []
    for array in batch.columns:
        if pa.types.is_large_list(array.type):
            offsets = array.offsets.to_numpy()
            if offsets[-1] - offsets[0] >= 2**31:
                for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
                    yield from _with_plain_lists(half, schema)
                return
            values = array.values[offsets[0] : offsets[-1]]
            array = pa.ListArray.from_arrays((offsets - offsets[0]).astype(np.int32), values)
        arrays.append(array)
    yield pa.record_batch(arrays, schema=schema)
