"""Reads shuffled windows of 2,048 int32 tokens from the task's "url", in one process.

cpu     the CPU seconds of an epoch, in block order, without any side's imports
bytes   what a rank of eight fetches in block order, over what it serves
rate    in exact order, with 50 ms added to each request: the seconds for two million tokens, once under way
first   likewise: the seconds from the URL to the first batch, with the import of the S3 client
"""

import itertools
import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import tokenmill
from task import TASK, report_seconds, save, timed

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "tests/support"), str(ROOT / "build/trainers")]
URL, LENGTH, CACHE = TASK["url"], 2048, TASK["output"] + "/chunks"


def loader(place: str = URL, **options: Any) -> tokenmill.Loader:
    return tokenmill.Loader(place, batch_size=8, length=LENGTH, **options)


def tokenmill_side() -> Callable[[], Iterable[Any]]:
    import aiohttp  # noqa: F401
    import s3fs  # noqa: F401

    import tokenmill._io.ranges  # noqa: F401

    # The others make no labels. Nor do they have to join their samples into batches.
    return lambda: (batch["input_ids"] for batch in loader(shuffle="blocks", labels="none"))


def mosaic_side() -> Callable[[], Iterable[Any]]:
    from trainer_sources import import_streaming

    streaming = import_streaming()
    import boto3  # noqa: F401

    os.environ["S3_ENDPOINT_URL"] = os.environ["AWS_ENDPOINT_URL"]
    options = {"remote": URL, "local": CACHE, "shuffle": True, "batch_size": 8}
    return lambda: (sample["tokens"] for sample in streaming.StreamingDataset(**options))


def litdata_side() -> Callable[[], Iterable[Any]]:
    import boto3  # noqa: F401
    import litdata

    # Or its fastest client, obstore, refuses a server without TLS.
    litdata.streaming.downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True
    options = {"cache_dir": CACHE, "shuffle": True, "item_loader": litdata.TokensLoader(LENGTH)}
    return lambda: litdata.StreamingDataset(URL, **options)


def check(batches: list[Any], skipped: int = 0, **options: Any) -> None:
    local = itertools.islice(loader(TASK["dataset"], **options), skipped, None)
    if not all(np.array_equal(one, other["input_ids"]) for one, other in zip(batches, local, strict=False)):
        sys.exit("the batches are not those of the local copy")
    save([[len(batches)]])


def measure_cpu() -> None:
    read = {"tokenmill": tokenmill_side, "mosaic": mosaic_side, "litdata": litdata_side}[TASK["side"]]()
    tokens, start = 0, time.process_time()
    for ids in read():
        tokens += ids.size if isinstance(ids, np.ndarray) else ids.numel()
    report_seconds(time.process_time() - start)
    # Each side leaves out another incomplete end.
    save([[round(100 * tokens / tokenmill.open(TASK["dataset"]).tokens)]])


def measure_bytes() -> None:
    options = {"shuffle": "blocks", "rank": 3, "world_size": 8}
    remote = loader(URL, **options)
    batches = [batch["input_ids"].astype(np.int32) for batch in remote]
    report_seconds(remote.report(tokens=False)["remote"]["bytes"] / sum(batch.nbytes for batch in batches))
    check(batches, 0, **options)


def measure_rate() -> None:
    batches = (batch["input_ids"].astype(np.int32) for batch in loader())
    warm_up, steps = 100, 1500
    list(itertools.islice(batches, warm_up))
    start = time.perf_counter()
    taken = list(itertools.islice(batches, steps))
    report_seconds((time.perf_counter() - start) * 2e6 / (steps * 8 * LENGTH))
    check(taken, warm_up)


def measure_first() -> None:
    with timed():
        batch = next(iter(loader()))
    check([batch["input_ids"]])


{"cpu": measure_cpu, "bytes": measure_bytes, "rate": measure_rate, "first": measure_first}[TASK["measure"]]()
