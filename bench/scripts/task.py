"""What every script is given, and how one that times itself reports."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

# "files", "model" (a folder or a file), "tokenizer_file", "output" (a folder), and what the kind of job adds.
TASK = json.loads(sys.argv[1])


def texts() -> list[str]:
    """The documents of a corpus of plain JSON Lines."""
    found: list[str] = []
    for file in TASK["files"]:
        with open(file, "rb") as lines:
            found += (json.loads(line)["text"] for line in lines)
    return found


@contextmanager
def timed() -> Iterator[None]:
    """Only this block counts as the job's time."""
    start = time.perf_counter()
    yield
    report_seconds(time.perf_counter() - start)


@contextmanager
def cpu_timed() -> Iterator[None]:
    """The same in CPU seconds, of all threads."""
    start = time.process_time()
    yield
    report_seconds(time.process_time() - start)


def report_seconds(seconds: float) -> None:
    with open(TASK["output"] + "/seconds", "w") as file:
        print(seconds, file=file)


def save(arrays: Iterable[Any]) -> None:
    """Every side must save the same shapes and values. Integers are compared whatever their width."""
    with open(TASK["output"] + "/results", "wb") as file:
        for array in map(np.asarray, arrays):
            integers = array.dtype.kind in "iu" or not array.size
            np.save(file, np.ascontiguousarray(array, np.int64 if integers else None))
