"""tokenizers 1.0 encodes one batch on its threads while Python parses the next and writes the last."""

import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import IO, Any

import numpy as np
import orjson
import tokenizers

from megatron_pair import PairWriter
from task import TASK

BATCH = 1024


def open_lines(path: str) -> IO[bytes]:
    if path.endswith(".zst"):
        import zstandard

        return io.BufferedReader(zstandard.open(path, "rb"), 1 << 20)
    if path.endswith(".gz"):
        import gzip

        return io.BufferedReader(gzip.open(path, "rb"), 1 << 20)
    return open(path, "rb", buffering=1 << 20)


def batches() -> Iterator[list[str]]:
    for path in TASK["files"]:
        with open_lines(path) as lines:
            while batch := list(islice(lines, BATCH)):
                yield [orjson.loads(line)["text"] for line in batch if not line.isspace()]


def write(encodings: list[Any]) -> None:
    writer.add_rows([np.from_dlpack(encoding.ids_dlpack) for encoding in encodings])


tokenizer = tokenizers.Tokenizer.from_file(TASK["tokenizer_file"]).compile()
writer = PairWriter()
pool = ThreadPoolExecutor(1)
last = None
for texts in batches():
    running = pool.submit(
        tokenizer.encode_batch, texts, add_special_tokens=False, padding=None, truncation=None
    )
    if last:
        write(last.result())
    last = running
if last:
    write(last.result())
writer.finish()
