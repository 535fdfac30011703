"""Pairs and dataset folders with any rows, written without tokenmill."""

import hashlib
import itertools
import json
import struct
from pathlib import Path

import numpy

CODES = {"u1": 1, "i1": 2, "i2": 3, "i4": 4, "i8": 5, "f8": 6, "f4": 7, "u2": 8}


def counting_rows(lengths, first=1):
    """Rows whose tokens count up, so that each token tells where it came from."""
    numbers = itertools.count(first)
    return [list(itertools.islice(numbers, length)) for length in lengths]


def write_numbers(prefix, rows, dtype):
    numpy.array([number for row in rows for number in row], dtype).tofile(f"{prefix}.bin")


def pair_bytes(rows, dtype="u2", boundaries=None, modes=b""):
    lengths = numpy.array([len(row) for row in rows], "<i4")
    offsets = (numpy.cumsum(lengths, dtype="<i8") - lengths) * numpy.dtype(dtype).itemsize
    boundaries = numpy.array(boundaries or range(len(rows) + 1), "<i8")
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, CODES[dtype], len(rows), len(boundaries))
    index = header + lengths.tobytes() + offsets.tobytes() + boundaries.tobytes() + modes
    return {".idx": index, ".bin": numpy.array([number for row in rows for number in row], dtype).tobytes()}


def write_pair(prefix, rows, dtype="u2", boundaries=None, modes=b""):
    Path(prefix).parent.mkdir(exist_ok=True)
    for suffix, content in pair_bytes(rows, dtype, boundaries, modes).items():
        Path(f"{prefix}{suffix}").write_bytes(content)
    return prefix


def write_zero_pair(prefix, lengths):
    """Rows of zeros, which take no room on the disk. `lengths` is an array."""
    offsets = 2 * (numpy.cumsum(lengths, dtype="<i8") - lengths)
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, CODES["u2"], len(lengths), 2)
    arrays = [lengths.astype("<i4"), offsets, numpy.array([0, len(lengths)], "<i8")]
    Path(f"{prefix}.idx").write_bytes(header + b"".join(array.tobytes() for array in arrays))
    with open(f"{prefix}.bin", "wb") as data:
        data.truncate(2 * int(lengths.sum()))
    return prefix


def read_pair(prefix):
    return {suffix: Path(f"{prefix}{suffix}").read_bytes() for suffix in (".idx", ".bin")}


def write_legacy_pair(prefix, rows, dtype="u2"):
    """With the index of `--data-impl lazy` and `cached`."""
    count, lengths = len(rows), [len(row) for row in rows]
    header = [1, CODES[dtype], numpy.dtype(dtype).itemsize, count, count, count + 1]
    arrays = [*range(count + 1), 0, *itertools.accumulate(lengths), *lengths, *range(count + 1)]
    Path(f"{prefix}.idx").write_bytes(b"TNTIDX\0\0" + numpy.array(header + arrays, "<i8").tobytes())
    write_numbers(prefix, rows, dtype)
    return prefix


def describe(name, values, ids):
    if isinstance(values[0], str):
        return {"name": name, "layout": "text", "dtype": "uint8"}
    if isinstance(values, numpy.ndarray):
        return {"name": name, "layout": "fixed", "dtype": values.dtype.name, "shape": values.shape[1:]}
    floats = any(isinstance(number, float) for row in values for number in row)
    follows = values is not ids and list(map(len, values)) == list(map(len, ids))
    column = {"name": name, "layout": "ragged", "dtype": "float32" if floats else "int32"}
    return {**column, "index": "input_ids"} if follows else column


def write_dataset(folder, input_ids, cuts=(), **others):
    """A column is a list of lists, a list of texts or an array. `cuts` are the rows that start a part."""
    values = {"input_ids": input_ids, **others}
    columns = [describe(name, rows, input_ids) for name, rows in values.items()]
    parts = []
    for first, end in itertools.pairwise([0, *cuts, len(input_ids)]):
        part = folder / f"part-{len(parts)}"
        part.mkdir(parents=True)
        for column in columns:
            rows, prefix = values[column["name"]][first:end], part / column["name"]
            dtype = numpy.dtype(column["dtype"]).str[1:]
            if column["layout"] == "fixed":
                rows.tofile(f"{prefix}.bin")
            elif column["layout"] == "text":
                write_pair(prefix, [text.encode() for text in rows], dtype)
            else:
                (write_numbers if "index" in column else write_pair)(prefix, rows, dtype)
        # Only `verify` would notice that these are checksums of another kind.
        files = {
            file.name: {"bytes": file.stat().st_size, "xxh128": hashlib.md5(file.read_bytes()).hexdigest()}
            for file in part.iterdir()
        }
        parts.append({"folder": part.name, "rows": end - first, "files": files})
    manifest = {"format": "tokenmill", "version": 1, "kind": "text", "rows": len(input_ids), "parts": parts}
    manifest |= {"columns": columns, "added_ids": {"prefix": [], "suffix": []}}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder
