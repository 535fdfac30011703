"""The shards of dedup, decontaminate and filter as Ray tasks."""

import os
from collections.abc import Iterator
from typing import Any

import ray

import tokenmill
from tokenmill import _core
from tokenmill._dataset import operations
from tokenmill._dataset.dataset import Dataset
from tokenmill._ray.shards import check_job, join, plan_shards, sum_of, wait_for, working_in


def curate_in_shards(
    operation: str,
    datasets: Any,
    output: str,
    *,
    shards: int | None = None,
    threads: int = 1,
    merge: bool = False,
    max_retries: int = 3,
    progress: bool = True,
    **options: Any,
) -> Dataset:
    check_job(operation, output, shards, threads, options)
    if options.get("dry_run"):
        raise ValueError(f"{operation} on Ray has no dry run; call tokenmill.{operation} for that")
    if isinstance(datasets, Iterator):
        datasets = list(datasets)
    total_bytes = _core.bytes_to_curate(operations.given(datasets), output)
    folder, outputs = plan_shards(output, merge, shards, total_bytes, threads)
    task = ray.remote(num_cpus=threads, max_retries=max_retries)(_curate_shard)
    shared = ray.put({**options, "datasets": datasets, "threads": threads, "progress": False})
    bar = _core.ProgressBar() if progress and os.isatty(2) else None

    def show(finished: dict[int, tuple[int, ...]]) -> None:
        if bar is not None:
            share = total_bytes // len(outputs)
            bar.show(sum_of({i: (share, 0, *counts) for i, counts in finished.items()}, total_bytes))

    tasks = [
        task.remote(operation, shared, (i, len(outputs)), to, os.getcwd()) for i, to in enumerate(outputs)
    ]
    try:
        wait_for(tasks, show)
    finally:
        if bar is not None:
            bar.erase()
    return join(folder, outputs, output)


def _curate_shard(
    operation: str, options: dict[str, Any], shard: tuple[int, int], output: str, directory: str
) -> tuple[int, ...] | Exception:
    try:
        with working_in(directory):
            result = getattr(tokenmill, operation)(output=output, shard=shard, **options)
            step = result.manifest["history"][-1]
    except (_core.Error, OSError, TypeError, ValueError) as error:
        return error
    return step["rows_in"], step["tokens_out"]
