"""A pair with more rows than any test corpus has."""

import os
import struct
from pathlib import Path

import numpy as np


def write_counting_pair(prefix: Path, rows: int) -> Path:
    """Rows have 1 to 500 tokens, all 0: the data file is one hole, so only the index takes up the disk."""
    lengths = np.random.default_rng(0).integers(1, 501, rows, np.int32)
    offsets = np.cumsum(lengths, dtype=np.int64)
    with open(f"{prefix}.bin", "wb") as data:
        data.truncate(2 * int(offsets[-1]))
    offsets -= lengths
    offsets *= 2
    with open(f"{prefix}.idx", "wb") as index:
        index.write(b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, rows, 2))
        for array in (lengths, offsets, np.array([0, rows], np.int64)):
            array.tofile(index)
        os.fsync(index.fileno())
    return prefix
