"""Hands Parquet files and Arrow data to the engine, as record batches and a count of rows (0 if unknown)."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

Batches = tuple[Iterator[pa.RecordBatch], int]

_BATCH_BYTES = 2 << 20


class DamagedTable(Exception):
    """The engine reports it as a bad record, with the file's name."""


def read_parquet(path: Path | str, fields: list[str]) -> Batches:
    import pyarrow.parquet as pq

    with _reading("Parquet"):
        # With a buffer, a row group is streamed and never held whole.
        file = pq.ParquetFile(
            _open(path), buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        metadata = file.metadata
        columns = _wanted(file.schema_arrow.names, fields)

    def batches() -> Iterator[pa.RecordBatch]:
        with _reading("Parquet"):
            for number in range(metadata.num_row_groups):
                group = metadata.row_group(number)
                rows = min(max(1, _BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)), 16_384)
                yield from _prepared(file.iter_batches(rows, [number], columns, use_threads=False), fields)

    return batches(), metadata.num_rows


def read_arrow(path: Path | str, fields: list[str]) -> Batches:
    def batches() -> Iterator[pa.RecordBatch]:
        with _reading("Arrow"), _open(path) as file:
            if file.read_at(6, 0) == b"ARROW1":
                reader = pa.ipc.open_file(file)
                yield from _prepared(
                    map(_checked, map(reader.get_batch, range(reader.num_record_batches))), fields
                )
                return
            file.seek(0)
            yield from _prepared(map(_checked, pa.ipc.open_stream(file)), fields)
            # The reader takes the end of the file between two batches for the end of the stream.
            if file.tell() != file.size() or file.read_at(8, file.size() - 8) != b"\xff\xff\xff\xff\0\0\0\0":
                raise DamagedTable("the Arrow stream lacks its end mark; it is cut off or has more after it")

    return batches(), 0


def read_stream(source: Any, fields: list[str]) -> Batches:
    """For anything with `__arrow_c_stream__`. A single column, such as a Series, is the first field."""
    if hasattr(source, "iloc") and hasattr(source, "columns"):  # Other columns need not fit Arrow's types.
        names = [str(name) for name in source.columns]
        wanted = _wanted(names, fields)
        source = source.iloc[:, [i for i, name in enumerate(names) if name in wanted]]
    if hasattr(source, "columns") or hasattr(source, "schema") or not hasattr(source, "__len__"):
        return _prepared(pa.RecordBatchReader.from_stream(source), fields), 0
    return _prepared(pa.table({fields[0]: pa.chunked_array(source)}).to_batches(), fields), 0


def read_hub_dataset(dataset: Any, fields: list[str]) -> Batches:
    tables = dataset.with_format("arrow", columns=_wanted(dataset.column_names, fields)).iter(1000)
    return _prepared((batch for table in tables for batch in table.to_batches()), fields), len(dataset)


def _open(path: Path | str) -> pa.NativeFile:
    """A string is a URL."""
    if isinstance(path, str):
        from tokenmill._remote_file import open_remote

        return pa.PythonFile(open_remote(path), mode="r")
    # Not mapped, since a mapped file that shrinks ends the process.
    return pa.OSFile(os.fsencode(path))


@contextlib.contextmanager
def _reading(format: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise DamagedTable(f"the file cannot be read as {format}: {str(error).strip()}") from error


def _wanted(names: list[str], fields: list[str]) -> list[str]:
    """The columns that the fields may mean. All if one is missing, so that the error can list them."""

    def fold(name: str) -> str:
        return re.sub(r"[\s_\ufeff-]", "", name.lower()) + "."

    matches = [[name for name in names if fold(field).startswith(fold(name))] for field in fields]
    return [name for name in names if any(name in found for found in matches)] if all(matches) else names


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


def _prepared(batches: Iterable[pa.RecordBatch], fields: list[str]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        names = batch.schema.names
        wanted = _wanted(names, fields)
        positions = [i for i, name in enumerate(names) if name in wanted]
        yield pa.RecordBatch.from_arrays(
            [_plain(batch.column(i)) for i in positions], [names[i] for i in positions]
        )


def _plain(column: pa.Array) -> pa.Array:
    """Dates, times and decimals become text."""
    is_exotic = pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type)
    return column.cast(pa.string()) if is_exotic and not pa.types.is_interval(column.type) else column
