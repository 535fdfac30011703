"""Reads the documents for peers that take strings."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import IO, Any

import orjson

from task import TASK

BATCH = 1024


def open_bytes(path: str) -> IO[bytes]:
    if path.endswith(".zst"):
        import zstandard

        return io.BufferedReader(zstandard.open(path, "rb"), 1 << 20)
    if path.endswith(".gz"):
        from isal import igzip

        return io.BufferedReader(igzip.open(path, "rb"), 1 << 20)
    return open(path, "rb", buffering=1 << 20)


def read_through(path: str) -> None:
    block = bytearray(1 << 18)
    with open_bytes(path) as stream:
        while stream.raw.readinto(block):  # type: ignore[attr-defined]
            pass


def batches() -> Iterator[list[str]]:
    for path in TASK["files"]:
        if path.endswith(".parquet"):
            from pyarrow.parquet import ParquetFile

            yield from (batch["text"].to_pylist() for batch in ParquetFile(path).iter_batches(BATCH))
            continue
        with open_bytes(path) as lines:
            while batch := list(islice(lines, BATCH)):
                yield [orjson.loads(line)["text"] for line in batch if not line.isspace()]


def encode_all(encode: Callable[[list[str]], Any], write: Callable[[Any], None]) -> None:
    """The peer encodes one batch on its threads while Python parses the next and writes the last."""
    pool = ThreadPoolExecutor(1)
    last = None
    for texts in batches():
        running = pool.submit(encode, texts)
        if last:
            write(last.result())
        last = running
    if last:
        write(last.result())
