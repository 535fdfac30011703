"""Turns the Arrow types that the engine does not read into JSON, by way of their values in Python."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from tokenmill._build.items import to_json, unfit_type

# A column's field holds the mark of JSON where pyarrow is too old to have that type.
Column = tuple[pa.Field, pa.Array]

_EXTENSION = b"ARROW:extension:name"
_JSON = {_EXTENSION: b"arrow.json"}
_SCALARS = {"null", "bool", "float", "double"} | {
    f"{size}{kind}{view}"
    for kind in ("string", "binary")
    for size, view in (("", ""), ("large_", ""), ("", "_view"))
}


def readable(field: pa.Field, values: pa.Array) -> Column:
    """Lists and structs keep their form, so that only the odd values inside them take the slow way."""
    kind = values.type
    if _is_read(kind):
        return field, values
    if len(values) == 0:
        return as_json(field.name, [])
    if pa.types.is_struct(kind):
        fields, members = zip(*map(readable, kind, values.flatten()), strict=True)
        values = pa.StructArray.from_arrays(members, fields=fields, mask=values.is_null())
    elif _is_list(kind):
        # Not flatten(), which fails on JSON values.
        is_fixed = pa.types.is_fixed_size_list(kind)
        ends = (values.offset + np.arange(len(values) + 1)) * kind.list_size if is_fixed else values.offsets
        offsets = np.asarray(ends, np.int64)
        item, items = readable(kind.value_field, values.values[offsets[0] : offsets[-1]])
        offsets = offsets - offsets[0]
        values = pa.LargeListArray.from_arrays(offsets, items, pa.large_list(item), mask=values.is_null())
    else:
        return as_json(field.name, _python_values(values))
    return pa.field(field.name, values.type), values


def as_json(name: str, values: Iterable[Any]) -> Column:
    texts = pa.array([None if value is None else _spelled(value) for value in values], pa.large_binary())
    return pa.field(name, texts.type, metadata=_JSON), texts


def without_values(name: str, kind: pa.DataType, rows: int) -> Column:
    """Stands for a column of which only the name is wanted, and those of its members."""

    def hollow(kind: pa.DataType) -> pa.DataType:
        is_struct = pa.types.is_struct(kind)
        return pa.struct([(member.name, hollow(member.type)) for member in kind]) if is_struct else pa.null()

    return pa.field(name, hollow(kind)), pa.nulls(rows, hollow(kind))


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _is_read(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return bool(kind.extension_name == "arrow.json")
    if pa.types.is_struct(kind):
        return all(_is_read(member.type) for member in kind)
    if _is_list(kind) or pa.types.is_dictionary(kind):
        return _is_read(kind.value_type)
    return bool(pa.types.is_integer(kind) or str(kind) in _SCALARS)


def _python_values(values: pa.Array) -> list[Any]:
    try:
        return list(values.to_pylist())
    except (ValueError, OverflowError):
        # Without pandas, Python has no value for nanoseconds, and it has none for a year past 9999.
        if not pa.types.is_temporal(values.type):
            raise
        return [text and text.replace(" ", "T") for text in values.cast(pa.string()).to_pylist()]


def _spelled(value: Any) -> bytes:
    """What is no JSON, or no UTF-8, is the engine's to report with its row."""
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
        return json.dumps(value, ensure_ascii=False).encode(errors="surrogateescape")
    return (to_json(value) or f"<{unfit_type(value)}>").encode(errors="surrogatepass")
