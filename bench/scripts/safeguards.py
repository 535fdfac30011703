"""The seconds of a build on one thread, or those of them that go into its checksums and checkpoints.

Neither can be turned off, and both are smaller than the noise between two builds. So each is timed apart:
the checksums in a reuse, and the checkpoints at many times the rate of a real build.
"""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import tokenmill
from task import TASK, report_seconds, save

DATASET = Path(TASK["output"], "dataset")
DENSE_GAP = 0.05
SHORTEST_GAP = 2.0


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def build(files: list[str], force: bool = True) -> float:
    tokenizer = tokenmill.Tokenizer.load(TASK["model"])  # A new one, whose cache is cold.
    if force:
        shutil.rmtree(DATASET, ignore_errors=True)
    return seconds_of(lambda: tokenmill.build(files, tokenizer, DATASET, threads=1))


def build_with_gap(seconds: float) -> float:
    os.environ["TOKENMILL_CHECKPOINT_SECONDS"] = str(seconds)
    return build(TASK["files"])


def read(files: list[Path]) -> None:
    block = bytearray(256 << 10)
    for path in files:
        with path.open("rb", buffering=0) as file:
            while file.readinto(block):
                pass


def checksums() -> float:
    """Given copied inputs and touched outputs, a reuse reads and hashes all that a build hashes."""
    copies = [shutil.copy(file, TASK["output"]) for file in TASK["files"]]
    outputs = [file for file in DATASET.iterdir() if file.suffix in (".bin", ".idx")]
    for file in outputs:
        file.touch()
    return min(build(copies, force=False) for _ in range(3)) - min(
        seconds_of(lambda: read([*map(Path, copies), *outputs])) for _ in range(3)
    )


if TASK["side"] == "build":
    report_seconds(build(TASK["files"]))
else:
    dense, without = build_with_gap(DENSE_GAP), build_with_gap(1e9)
    report_seconds(checksums() + max(dense - without, 0) * DENSE_GAP / SHORTEST_GAP)
save(row["input_ids"] for row in tokenmill.open(DATASET))
