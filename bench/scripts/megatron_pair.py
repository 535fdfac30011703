"""The quickest way found to write a peer's ids as a .bin and an .idx."""

import os
import struct
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from task import TASK

Array = np.ndarray[Any, Any]

DTYPE_CODES = {"int32": 4, "uint16": 8}
# Small enough to stay in the processor's cache between its conversion and its write.
BLOCK_IDS = 1 << 18
# From this mean length on, a Python step for each row costs less than NumPy's mask over each id.
LONG_ROW = 256


class PairWriter:
    """Puts the ids `before` and `after` around each row, and drops empty rows."""

    def __init__(self, before: Sequence[int] = TASK["before"], after: Sequence[int] = TASK["after"]) -> None:
        self.dtype = np.dtype(TASK["dtype"])
        self.before = np.array(before, self.dtype)
        self.after = np.array(after, self.dtype)
        self.between = np.concatenate([self.after, self.before])
        self.lengths: list[Array] = []
        self.bin = open(TASK["output"] + "/input_ids.bin", "wb")  # noqa: SIM115

    def add_rows(self, rows: list[Array]) -> None:
        rows = [row for row in rows if len(row)]
        if not rows:
            return
        parts = [self.between] * (2 * len(rows) + 1)
        parts[0], parts[1::2], parts[-1] = self.before, rows, self.after
        self.bin.write(np.concatenate(parts, dtype=self.dtype, casting="unsafe").data)
        self.lengths.append(np.fromiter(map(len, rows), np.int64))

    def add_ragged(self, ids: Array, offsets: Array) -> None:
        offsets = offsets[np.append(True, np.diff(offsets) > 0)]
        mean = max(1, len(ids) // len(offsets))
        step = max(1, BLOCK_IDS // mean)
        for first in range(0, len(offsets) - 1, step):
            block = offsets[first : first + step + 1]
            if mean >= LONG_ROW and len(self.between):
                self.add_rows([ids[start:end] for start, end in pairwise(block.tolist())])
                continue
            body = ids[block[0] : block[-1]].astype(self.dtype)
            if len(self.between):
                places = np.repeat(block[1:-1] - block[0], len(self.between))
                body = np.insert(body, places, np.tile(self.between, len(block) - 2))
            self.bin.writelines([self.before.data, body.data, self.after.data])
            self.lengths.append(np.diff(block))

    def finish(self) -> NoReturn:
        self.bin.close()
        lengths = np.concatenate(self.lengths) + len(self.between)
        count = len(lengths)
        with open(TASK["output"] + "/input_ids.idx", "wb") as index:
            index.write(struct.pack("<9sQBQQ", b"MMIDIDX", 1, DTYPE_CODES[TASK["dtype"]], count, count + 1))
            index.write(lengths.astype(np.int32).data)
            index.write(((np.cumsum(lengths) - lengths) * self.dtype.itemsize).data)
            index.write(np.arange(count + 1, dtype=np.int64).data)
        # Spares the peer the freeing of its tables.
        os._exit(0)
