"""Hands Parquet files and Arrow data to the engine, as record batches and a count of rows (0 if unknown)."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from operator import methodcaller
from pathlib import Path
from typing import Any

import pyarrow as pa

from tokenmill._build.arrow_types import Column, as_json, readable, without_values
from tokenmill._build.items import to_json

Batches = tuple[Iterator[pa.RecordBatch], int]

_BATCH_BYTES = 2 << 20
_FRAME_ROWS = 4096


class DamagedTable(Exception):
    """The engine reports it as a bad record, with the file's name."""


def read_parquet(
    path: Path | str, fields: list[str]
) -> tuple[Iterator[pa.RecordBatch], int, Callable[[int, int], int]]:
    """The function limits the batches to the row groups that have some rows, and returns their first row."""
    import pyarrow.parquet as pq

    with _reading("Parquet"):
        if isinstance(path, str):
            from tokenmill._io.remote_file import open_remote

            remote = open_remote(path)
            ranges = remote.by_ranges()
            source = pa.PythonFile(ranges or remote, mode="r")
        else:
            source, ranges = _open(path), None
        # With a buffer, a row group is streamed and never held whole.
        file = pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True)
        metadata = file.metadata
        schema = file.schema_arrow
        columns = _wanted(schema.names, fields)
        groups = {number: metadata.row_group(number) for number in range(metadata.num_row_groups)}

    def limit_to(first: int, end: int) -> int:
        start = skipped = 0
        for number, group in list(groups.items()):
            if start + group.num_rows <= first:
                skipped += groups.pop(number).num_rows
            elif start >= end:
                del groups[number]
            start += group.num_rows
        return skipped

    def batches() -> Iterator[pa.RecordBatch]:
        with _reading("Parquet"):
            if ranges is not None:
                paths = (file.schema.column(leaf).path + "." for leaf in range(metadata.num_columns))
                prefixes = tuple(name + "." for name in columns)
                leaves = [leaf for leaf, dotted in enumerate(paths) if dotted.startswith(prefixes)]
                chunks = (group.column(leaf) for group in groups.values() for leaf in leaves)
                ranges.plan(map(_span_of, chunks), len(leaves))
            for number, group in groups.items():
                rows = min(max(1, _BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)), 16_384)
                yield from file.iter_batches(rows, [number], columns, use_threads=False)

    return _prepared(batches(), fields, schema), metadata.num_rows, limit_to


def _span_of(chunk: Any) -> tuple[int, int]:
    """Where a column of a row group lies in the file."""
    start = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
    return start, start + chunk.total_compressed_size


def read_arrow(path: Path | str, fields: list[str]) -> Batches:
    def batches() -> Iterator[pa.RecordBatch]:
        with _reading("Arrow"), _open(path) as file:
            if file.read_at(6, 0) == b"ARROW1":
                reader = pa.ipc.open_file(file)
                yield from _prepared(
                    map(_checked, map(reader.get_batch, range(reader.num_record_batches))), fields
                )
                return
            # A file would allocate any size that a damaged header names. This stops at its end.
            stream = file.get_stream(0, file.size())
            yield from _prepared(map(_checked, pa.ipc.open_stream(stream)), fields)
            # The reader takes the end of the file between two batches for the end of the stream.
            if stream.read(1) or file.read_at(8, file.size() - 8) != b"\xff\xff\xff\xff\0\0\0\0":
                raise DamagedTable("the Arrow stream lacks its end mark; it is cut off or has more after it")

    return batches(), 0


def read_stream(source: Any, fields: list[str]) -> Batches:
    """For anything with `__arrow_c_stream__`. A single column is the first field."""
    if isinstance(source, pa.Array):
        source = pa.chunked_array([source])
    if hasattr(source, "columns") or hasattr(source, "schema") or not hasattr(source, "__len__"):
        return _prepared(pa.RecordBatchReader.from_stream(source), fields), 0
    return _prepared(pa.table({fields[0]: pa.chunked_array(source)}).to_batches(), fields), 0


def read_streams(sources: Iterable[Any], fields: list[str]) -> Batches:
    """For an iterator of batches, tables or frames."""
    read = ((read_frame if hasattr(one, "iloc") else read_stream)(one, fields)[0] for one in sources)
    return (batch for batches in read for batch in batches), 0


def read_frame(frame: Any, fields: list[str]) -> Batches:
    """For pandas. Arrow would give the objects in a column one type, and so change them."""
    frame = frame.to_frame(fields[0]) if frame.ndim == 1 else frame
    index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(index) if index else frame
    names = [str(name) for name in frame.columns]
    wanted = _wanted(names, fields)

    def batch(rows: Any) -> pa.RecordBatch:
        return _batch_of(
            _frame_column(name, rows.iloc[:, i])
            if name in wanted
            else without_values(name, pa.null(), len(rows))
            for i, name in enumerate(names)
        )

    starts = range(0, len(frame), _FRAME_ROWS)
    return (batch(frame.iloc[start : start + _FRAME_ROWS]) for start in starts), len(frame)


def _frame_column(name: str, series: Any) -> Column:
    values = series.to_numpy() if series.dtype == object else ()
    # Lists that came from Arrow are arrays here. Only in Arrow are null members known for gaps.
    is_from_arrow = any(getattr(value, "dtype", None) == object for value in values[:100])  # noqa: E721
    with contextlib.suppress(pa.ArrowException, TypeError, UnicodeError):
        kind = pa.large_string() if len(values) and not is_from_arrow else None
        array = pa.array(series, kind, from_pandas=True)
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        is_unchanged = not is_from_arrow or to_json(array.to_pylist()) == to_json(list(values))
        # Arrow has only a number for such a value as a period.
        if is_unchanged and not getattr(array.type, "extension_name", "").startswith("pandas."):
            return readable(pa.field(name, array.type), array)
    return as_json(
        name, (None if missing else value for value, missing in zip(series, series.isna(), strict=True))
    )


def read_hub_dataset(dataset: Any, fields: list[str]) -> Batches:
    columns = _wanted(dataset.column_names, fields) or dataset.column_names[:1]
    tables = dataset.with_format("arrow", columns=columns).iter(1000)
    batches = (batch for table in tables for batch in table.to_batches())
    return _prepared(batches, fields, dataset.data.schema), len(dataset)


def _open(path: Path | str) -> pa.NativeFile:
    """A string is a URL."""
    if isinstance(path, str):
        from tokenmill._io.remote_file import open_remote

        return pa.PythonFile(open_remote(path), mode="r")
    # Not mapped, since a mapped file that shrinks ends the process.
    return pa.OSFile(os.fsencode(path))


@contextlib.contextmanager
def _reading(format: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    # The last two come of a damaged decimal and an unknown time zone.
    except (pa.ArrowException, OSError, UnicodeError, ArithmeticError, KeyError) as error:
        raise DamagedTable(f"the file cannot be read as {format}: {str(error).strip()}") from error


def _wanted(names: list[str], fields: list[str]) -> list[str]:
    """The columns that the fields may mean."""

    def fold(name: str) -> str:
        return re.sub(r"[\s_\ufeff-]", "", name.lower()) + "."

    folded = [fold(field) for field in fields]
    return [name for name in names if any(map(methodcaller("startswith", fold(name)), folded))]


def _checked(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A damaged file's offsets could lead the engine out of its buffers."""
    try:
        batch.validate(full=True)
    except pa.ArrowInvalid:
        # Invalid UTF-8 is the engine's to report, row by row.
        as_bytes = {pa.string(): pa.binary(), pa.large_string(): pa.large_binary()}
        for column in batch.columns:
            (column.view(as_bytes[column.type]) if column.type in as_bytes else column).validate(full=True)
    return batch


def _prepared(
    batches: Iterable[pa.RecordBatch], fields: list[str], schema: pa.Schema | None = None
) -> Iterator[pa.RecordBatch]:
    """`schema` is that of all columns, if the batches have only the wanted ones. Messages name the others."""
    wanted: list[str] | None = None
    for batch in batches:
        wanted = _wanted(batch.schema.names, fields) if wanted is None else wanted
        read = [
            readable(*column)
            for column in zip(batch.schema, batch.columns, strict=True)
            if column[0].name in wanted
        ]
        others = [field for field in schema or batch.schema if field.name not in wanted]
        yield _batch_of([*read, *(without_values(field.name, field.type, len(batch)) for field in others)])


def _batch_of(columns: Iterable[Column]) -> pa.RecordBatch:
    listed = list(columns)
    return pa.RecordBatch.from_arrays(
        [values for _, values in listed], schema=pa.schema(field for field, _ in listed)
    )
