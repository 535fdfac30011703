"""A dataset's columns as Arrow arrays, over the memory that they already lie in."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tokenmill import _core

if TYPE_CHECKING:
    import datasets

    from tokenmill._dataset.dataset import Dataset

# As arrow_field() in src/export/arrow_columns.h describes a column.
Field = dict[str, Any]


def arrow_type(field: Field, large: bool) -> pa.DataType:
    """`large` types have offsets of 64 bits, and the others of 32."""
    if field["layout"] == "text" or field["type"] in ("string", "json"):
        return pa.large_string() if large else pa.string()
    kind = pa.type_for_alias(field["type"])
    if field["layout"] == "ragged":
        return pa.large_list(kind) if large else pa.list_(kind)
    for side in reversed(field["shape"]):
        kind = pa.list_(kind, side)
    return kind


def arrow_array(field: Field, rows: int, values: Any, offsets: Any, large: bool) -> pa.Array:
    """Only flags, and JSON values that get a type, are copied."""
    kind = arrow_type(field, large)
    values, offsets = pa.py_buffer(values), pa.py_buffer(offsets)
    if field["layout"] in ("text", "json"):
        texts = pa.Array.from_buffers(
            pa.large_string() if large else pa.string(), rows, [None, offsets, values]
        )
        return texts if field["layout"] == "text" or field["type"] == "json" else _parsed(texts, kind)
    if field["type"] == "null":
        return pa.nulls(rows)
    if field["type"] == "bool":
        as_bytes = arrow_array(field | {"type": "uint8"}, rows, values, offsets, large)
        return as_bytes.cast(kind)
    number = pa.type_for_alias(field["type"])
    array = pa.Array.from_buffers(number, values.size // number.byte_width, [None, values])
    if field["layout"] == "ragged":
        return pa.Array.from_buffers(kind, rows, [None, offsets], children=[array])
    for axis, side in reversed(list(enumerate(field["shape"]))):
        size = rows * math.prod(field["shape"][:axis])
        array = pa.Array.from_buffers(pa.list_(array.type, side), size, [None], children=[array])
    return array


def _parsed(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    step = 1 << 14  # Bounds the Python objects that live at once.
    slices = (texts[start : start + step].to_pylist() for start in range(0, len(texts), step))
    return pa.concat_arrays([pa.array(json.loads(f"[{','.join(each)}]"), kind) for each in slices])


def to_arrow(dataset: Dataset, whole: bool = False) -> pa.Table:
    """Each part is one chunk. With `whole`, a view gives all rows, of which only its own may be read."""
    described, parts = _core.map_columns(dataset._stored, whole)
    fields = json.loads(described)
    batches = []
    for rows, buffers in parts:
        offsets = {field["name"]: own for field, (_, own) in zip(fields, buffers, strict=True)}
        arrays = [
            arrow_array(field, rows, values, offsets[field["index"] or field["name"]], large=True)
            for field, (values, _) in zip(fields, buffers, strict=True)
        ]
        batches.append(pa.record_batch(arrays, dataset.columns))
    schema = pa.schema([(field["name"], arrow_type(field, large=True)) for field in fields])
    return pa.Table.from_batches(batches, schema)


def to_datasets(dataset: Dataset, handled: list[str]) -> datasets.Dataset:
    ignored = _core.columns_that_trl_ignores(dataset._stored)
    if not set(ignored) <= set(handled):
        raise ValueError(
            f"TRL and its like would train without {' and '.join(ignored)}. Serve the dataset with "
            f"tokenmill.Loader, or pass handled={ignored} if your own collator and loss see to that"
        )
    import datasets

    from tokenmill._dataset.mapped_table import indices_of, map_table

    # Without a fingerprint, `datasets` would pickle the whole table to hash it.
    fingerprint = _core.content_fingerprint(dataset._stored)[:16]
    return datasets.Dataset(map_table(dataset), indices_table=indices_of(dataset), fingerprint=fingerprint)
