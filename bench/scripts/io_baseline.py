"""Reads and decompresses the inputs, and writes as many bytes as the job does, on all cores."""

import os
from concurrent.futures import ThreadPoolExecutor

import isal.igzip  # noqa: F401
import pyarrow.parquet
import zstandard  # noqa: F401

from peer_input import read_through
from peer_tokenizers import THREADS
from task import TASK, timed

BLOCK = 1 << 18


def read(path: str) -> None:
    if path.endswith(".parquet"):
        for _ in pyarrow.parquet.ParquetFile(path).iter_batches(256, use_threads=False):
            pass
    else:
        read_through(path)


def write(size: int) -> None:
    block = os.urandom(BLOCK)
    with open(TASK["output"] + "/written", "wb", buffering=0) as file:
        for _ in range(-(-size // BLOCK)):
            file.write(block)
        if TASK["syncs"]:
            os.fsync(file.fileno())


with timed(), ThreadPoolExecutor(THREADS + 1) as pool:
    for task in [pool.submit(write, TASK["written"]), *(pool.submit(read, path) for path in TASK["read"])]:
        task.result()
