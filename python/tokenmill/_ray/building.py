"""A build's shards as Ray tasks."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import ray

from tokenmill import _core
from tokenmill._build.build import job_of
from tokenmill._dataset.dataset import Dataset, dataset_of
from tokenmill._ray.shards import REPORT_SECONDS, check_job, join, plan_shards, sum_of, wait_for, working_in
from tokenmill._tokenizer.tokenizer import Tokenizer


def build_in_shards(
    inputs: Any,
    tokenizer: Any,
    output: str,
    *,
    shards: int | None,
    threads: int,
    merge: bool,
    max_retries: int,
    progress: bool,
    **options: Any,
) -> Dataset:
    check_job("a build", output, shards, threads, options)
    if options.get("validation_share") and not merge:
        raise ValueError("validation_share needs merge=True")
    if isinstance(inputs, Iterator):
        inputs = _paths_in(inputs)
    whole = job_of(inputs, tokenizer, output, **options)
    # This also refuses wrong options before any task starts.
    if finished := _core.find_built(whole.inputs, whole.tokenizer, whole.options):
        return dataset_of(finished)
    folder, outputs = plan_shards(output, merge, shards, whole.inputs.bytes, threads)
    carried = whole.tokenizer if isinstance(whole.tokenizer, Tokenizer) else Tokenizer(whole.tokenizer)
    work = _Work(
        inputs, ray.put(carried), carried._fingerprint(), {**options, "threads": threads}, os.getcwd()
    )
    _run(work, outputs, max_retries, whole.inputs.bytes if progress and os.isatty(2) else None)
    return join(folder, outputs, output)


def _paths_in(items: Iterator[Any]) -> list[str]:
    first = next(items, None)
    if not isinstance(first, os.PathLike):
        raise ValueError("an iterator of records cannot be shared among shards; write it to files first")
    return sorted(map(os.fspath, [first, *items]))


@dataclass(frozen=True)
class _Work:
    inputs: Any
    # A reference, which a worker follows only if it does not have that tokenizer from an earlier task.
    tokenizer: Any
    fingerprint: str
    options: dict[str, Any]
    directory: str


class _Tally:
    """An actor that holds each shard's last report."""

    def __init__(self) -> None:
        self._reports: dict[int, tuple[int, ...]] = {}

    def report(self, index: int, numbers: tuple[int, ...]) -> None:
        self._reports[index] = numbers

    def reports(self) -> dict[int, tuple[int, ...]]:
        return self._reports


def _run(work: _Work, outputs: list[str], max_retries: int, total_bytes: int | None) -> None:
    """Shows a bar unless `total_bytes` is None."""
    tally = None if total_bytes is None else ray.remote(num_cpus=0, max_restarts=-1)(_Tally).remote()
    task = ray.remote(num_cpus=work.options["threads"], max_retries=max_retries)(_build_shard)
    shared = ray.put(work)
    bar = _core.ProgressBar()
    running: dict[int, tuple[int, ...]] = {}

    def show(finished: dict[int, tuple[int, ...]]) -> None:
        if tally is not None:
            with contextlib.suppress(ray.exceptions.RayError):
                running.update(ray.get(tally.reports.remote(), timeout=REPORT_SECONDS))
            bar.show(sum_of({**running, **finished}, total_bytes or 0))

    try:
        wait_for(
            [task.remote(shared, (i, len(outputs)), output, tally) for i, output in enumerate(outputs)], show
        )
    finally:
        bar.erase()


# The last tokenizer of this worker, whose cache is warm.
_tokenizers: dict[str, Tokenizer] = {}


def _build_shard(work: _Work, shard: tuple[int, int], output: str, tally: Any) -> tuple[int, ...] | Exception:
    """Returns its last report. An error is returned too, to reach the caller as it is and not as Ray's."""
    if work.fingerprint not in _tokenizers:
        _tokenizers.clear()
        _tokenizers[work.fingerprint] = ray.get(work.tokenizer)
    resumed: int | None = None
    due = 0.0

    def watch(now: _core.Progress) -> None:
        nonlocal resumed, due
        if not now.total_bytes:
            return
        resumed = now.resumed_bytes
        if tally is not None and time.monotonic() >= due:
            due = time.monotonic() + REPORT_SECONDS
            tally.report.remote(shard[0], (now.bytes, resumed, now.records, now.tokens))

    try:
        with working_in(work.directory):
            job = job_of(work.inputs, _tokenizers[work.fingerprint], output, shard=shard, **work.options)
            account = job.run(watch).manifest["records"]
    except (_core.Error, OSError, ValueError) as error:
        return error
    share = job.inputs.bytes // shard[1]
    return share, share if resumed is None else resumed, account["read"], account["tokens"]
