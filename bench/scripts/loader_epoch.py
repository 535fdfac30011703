"""Epochs of packed batches on all the cores that the process may use, as "threads" or as "ranks"."""

import multiprocessing
import os

import tokenmill
from task import TASK, save, timed

CORES = len(os.sched_getaffinity(0))
RANKS = CORES if TASK["side"] == "ranks" else 1
context = multiprocessing.get_context("fork")
barrier, sums = context.Barrier(RANKS + 1), context.SimpleQueue()


def serve(rank: int) -> None:
    # The calling thread makes batches too.
    options = {"rank": rank, "world_size": RANKS, "threads": CORES // RANKS - 1, "drop_last": False}
    loader = tokenmill.Loader(TASK["dataset"], 8, 2048, "packed", **options)  # type: ignore[arg-type]
    sums.put(sum(int(batch["input_ids"][batch["segment_ids"] != 0].sum()) for batch in loader))
    barrier.wait()
    for _ in range(3):
        for _batch in loader:
            pass
    barrier.wait()


def serve_or_abort(rank: int) -> None:
    try:
        serve(rank)
    except BaseException:
        barrier.abort()
        raise


for rank in range(RANKS):
    context.Process(target=serve_or_abort, args=(rank,)).start()
barrier.wait()
with timed():
    barrier.wait()
save([[sum(sums.get() for _ in range(RANKS))]])
