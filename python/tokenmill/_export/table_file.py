"""Writes the engine's batches of rows as an Arrow stream or as Parquet."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from tokenmill._dataset.tables import arrow_array, arrow_type


class TableFile:
    def __init__(self, path: Path, fields: str) -> None:
        self._fields = json.loads(fields)
        self._schema = pa.schema([(field["name"], arrow_type(field, large=False)) for field in self._fields])
        self._file = pa.OSFile(bytes(path), "wb")
        if path.suffix == ".parquet":
            from pyarrow import parquet

            # The lowest and highest id of a page help no reader, and take time to find.
            self._writer = parquet.ParquetWriter(
                self._file, self._schema, compression="zstd", write_statistics=False
            )
        else:
            self._writer = pa.ipc.new_stream(self._file, self._schema)

    def write(self, rows: int, buffers: list[tuple[Any, Any]]) -> None:
        """The buffers are valid only during the call."""
        arrays = [
            arrow_array(field, rows, values, offsets, large=False)
            for field, (values, offsets) in zip(self._fields, buffers, strict=True)
        ]
        self._writer.write_batch(pa.record_batch(arrays, schema=self._schema))

    def close(self) -> None:
        self._writer.close()
        self._file.close()
