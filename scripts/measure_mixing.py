"""Prints how well each order mixes, for the table in docs/benchmarks.md. It takes no timings.

The corpus is a billion tokens of zeros, which take no room on the disk. Only their places matter.
"""

import itertools
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import tokenmill

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from made_datasets import write_zero_pair  # type: ignore[import-not-found]

LENGTH, WINDOWS, SOURCES, WINDOWS_IN_BLOCK = 2048, 1 << 19, 20, 128


def describe(data: Path, shuffle: Any, batch_size: int) -> str:
    loader = tokenmill.Loader(data, batch_size, LENGTH, shuffle=shuffle, world_size=1)
    batches = np.array([[row["row"] for row in loader.trace(step)] for step in range(len(loader))])
    blocks = np.mean([len(set(batch // WINDOWS_IN_BLOCK)) for batch in batches])
    shares = np.array([np.bincount(batch * SOURCES // WINDOWS, minlength=SOURCES) for batch in batches])
    misplaced = np.abs(shares / batch_size - 1 / SOURCES).sum(axis=1).mean() / 2
    steps = np.argsort(batches.ravel()) // batch_size
    apart = np.median(np.abs(np.diff(steps)))
    return f"| {batch_size:,} | `{shuffle!r}` | {blocks:,.0f} | {misplaced:.1%} | {apart:,.0f} |"


def main() -> None:
    print("| Global batch | `shuffle` | Blocks in a batch | Off the sources' shares | Steps to a neighbour |")
    with tempfile.TemporaryDirectory() as folder:
        data = write_zero_pair(Path(folder, "zeros"), np.full(WINDOWS, LENGTH))
        for batch_size, shuffle in itertools.product([256, 4096], [True, "blocks"]):
            print(describe(data, shuffle, batch_size))


if __name__ == "__main__":
    main()
