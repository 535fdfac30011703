"""The table under `Dataset.to_datasets()`."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from datasets.table import InMemoryTable

if TYPE_CHECKING:
    import pyarrow

    from tokenmill._dataset.dataset import Dataset

# A method of InMemoryTable, and its arguments.
Step = tuple[str, tuple[Any, ...], dict[str, Any]]


class MappedTable(InMemoryTable):  # type: ignore[misc]
    """Pickles as its dataset and the steps since, or each worker of `map` would be sent a copy of all ids."""

    def __init__(self, table: pyarrow.Table, dataset: Dataset, steps: tuple[Step, ...] = ()) -> None:
        super().__init__(table)
        self._dataset, self._steps = dataset, steps

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self._dataset, self._steps)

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


def _replay(dataset: Dataset, steps: tuple[Step, ...]) -> MappedTable:
    table = MappedTable(dataset.to_arrow(), dataset)
    for name, arguments, options in steps:
        table = table._step(name, *arguments, **options)
    return table
