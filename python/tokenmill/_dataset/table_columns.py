"""Lays out a tokenized table's columns as a dataset stores them."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokenmill import _core
from tokenmill._build.items import to_json

# Name, layout, dtype, the column whose row lengths it shares, data and offsets.
Stored = tuple[str, str, str, str, NDArray[np.uint8], NDArray[np.int64]]

# For the types that a dataset lacks.
_WIDENED = {"bool": "uint8", "uint32": "int64", "uint64": "int64", "halffloat": "float32"}


def stored_columns(rows: Any, called: str, wanted: Collection[str] | None) -> list[Stored]:
    """`input_ids` first. `rows` is a `datasets` object, Arrow data, a mapping of columns, or rows."""
    columns = _columns_of(rows, called, wanted)
    if "input_ids" not in columns:
        raise _core.DatasetError(f"{called} has no column input_ids\n  Tokenize it first.")
    stored: list[Stored] = []
    for name, values in {"input_ids": None, **columns}.items():
        try:
            layout, data, offsets = _laid_out(values, empty_is_list=name in ("input_ids", "attention_mask"))
        except (TypeError, pa.ArrowInvalid) as error:
            raise _core.DatasetError(f"the column {name!r} of {called} cannot be stored: {error}") from None
        if not stored and (layout != "ragged" or data.dtype.kind == "f"):
            raise _core.DatasetError(f"input_ids of {called} is not one list of integers in each row")
        if stored and len(offsets) != len(stored[0][-1]):
            raise _core.DatasetError(f"the column {name!r} of {called} has more or fewer rows than input_ids")
        per_token = stored and layout == "ragged" and np.array_equal(offsets, stored[0][-1])
        stored.append(
            (name, layout, data.dtype.name, "input_ids" if per_token else "", data.view(np.uint8), offsets)
        )
    return stored


def _columns_of(rows: Any, called: str, wanted: Collection[str] | None) -> dict[str, Any]:
    format = getattr(rows, "format", None)
    if isinstance(format, Mapping) and format.get("type") != "custom":
        rows = rows.with_format("arrow")[:]  # With the order that shuffling or filtering gave.
    if hasattr(rows, "__arrow_c_stream__"):
        table = pa.table(rows)
        rows = dict(zip(table.column_names, table.columns, strict=True))
    if isinstance(rows, Mapping):
        return {name: values for name, values in rows.items() if wanted is None or name in wanted}
    items = list(rows) if hasattr(rows, "__iter__") or hasattr(rows, "__getitem__") else [rows]
    if not all(isinstance(item, Mapping) for item in items):
        raise TypeError(f"{called} must be a dataset, a path or rows as mappings, not {type(rows).__name__}")
    names = dict.fromkeys(name for item in items for name in item) if items else ["input_ids"]
    return {name: [item.get(name) for item in items] for name in names if wanted is None or name in wanted}


def _laid_out(values: Any, empty_is_list: bool) -> tuple[str, NDArray[Any], NDArray[np.int64]]:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        plain = [value.tolist() if hasattr(value, "tolist") else value for value in values]
        try:
            values = pa.array(plain)
        except (pa.ArrowException, OverflowError):
            return _as_json(plain)
        if pa.types.is_struct(values.type):  # Arrow would give each the keys of all.
            return _as_json(plain)
    if empty_is_list and len(values) == 0:
        values = pa.array([], pa.list_(pa.int64()))
    if values.null_count == 0:
        if _is_number(values.type) and values.type != pa.bool_():
            return "fixed", _numbers(values), np.arange(len(values) + 1, dtype=np.int64)
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            return "text", *_texts(values)
        if ragged := _ragged(values):
            return "ragged", *ragged
    return _as_json(values.to_pylist())


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind))


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _numbers(values: Any) -> NDArray[Any]:
    return np.ascontiguousarray(values.cast(_WIDENED.get(str(values.type), values.type)))


def _offsets(lengths: Any) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(np.asarray(lengths), dtype=np.int64)])


def _ragged(values: Any) -> tuple[NDArray[Any], NDArray[np.int64]] | None:
    if not _is_list(values.type) or values.null_count:
        return None
    inner, lengths = pc.list_flatten(values), np.asarray(pc.list_value_length(values))
    # Tokenizing one row with return_tensors gives the shape [1, n].
    if _is_list(inner.type) and (lengths == 1).all():
        return _ragged(inner)
    if len(inner) == 0:
        inner = pa.array([], pa.int64())
    return (_numbers(inner), _offsets(lengths)) if _is_number(inner.type) and not inner.null_count else None


def _texts(values: Any) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    whole = values.cast(pa.large_string())
    whole = whole.combine_chunks() if isinstance(whole, pa.ChunkedArray) else whole
    offsets = _offsets(pc.binary_length(whole))
    if offsets[-1] == 0:
        return np.zeros(0, np.uint8), offsets
    _, starts, data = whole.buffers()
    return np.frombuffer(data, np.uint8, offsets[-1], np.frombuffer(starts, np.int64)[whole.offset]), offsets


def _as_json(values: list[Any]) -> tuple[str, NDArray[np.uint8], NDArray[np.int64]]:
    texts = [to_json(value) for value in values]
    if None in texts:
        raise TypeError(f"row {texts.index(None)} has no form in JSON\n  Remove the column.")
    return "json", *_texts(pa.array(texts, pa.large_string()))
