"""Builds a dataset on a Ray cluster, as shards that are Ray tasks. See docs/clusters.md."""

import contextlib
import os
import pathlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

try:
    import ray
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("tokenmill.ray needs Ray: pip install 'tokenmill[ray]'", name="ray") from error

from tokenmill import _core
from tokenmill._build.build import job_of
from tokenmill._dataset import operations
from tokenmill._dataset.dataset import Dataset, dataset_of
from tokenmill._tokenizer.tokenizer import Tokenizer

__all__ = ["build"]

# A lost shard costs minutes at most.
_SHARD_BYTES = 4 << 30
# Each part of an open dataset takes a few of the 65,530 mappings that Linux allows a process.
_MAX_SHARDS = 4096
_REPORT_SECONDS = 0.5


def build(
    inputs: Any,
    tokenizer: str | os.PathLike[str] | _core.Tokenizer,
    output: str | os.PathLike[str],
    *,
    shards: int | None = None,
    threads: int = 1,
    merge: bool = False,
    max_retries: int = 3,
    progress: bool = True,
    **options: Any,
) -> Dataset:
    """As `tokenmill.build`, with its options. Inputs and output must be URLs, or paths that all nodes see.

    Each shard takes `threads` of the cluster's CPUs, and is tried again `max_retries` times if its worker is
    lost. A second call builds only the shards that are not finished. The dataset stays in parts, one for each
    shard; `merge=True` copies them, on this machine, into the files that one build would write.
    """
    if not os.fspath(output) or "shard" in options:
        raise ValueError("a build on Ray needs an output, and chooses each `shard` itself")
    if threads < 1 or (shards is not None and shards < 1):
        raise ValueError("threads and shards must be 1 or more")
    if options.get("validation_share") and not merge:
        raise ValueError("validation_share needs merge=True")
    if isinstance(inputs, Iterator):
        inputs = _paths_in(inputs)
    output = os.fspath(output)
    whole = job_of(inputs, tokenizer, output, **options)
    # This also refuses wrong options before any task starts.
    if finished := _core.find_built(whole.inputs, whole.tokenizer, whole.options):
        return dataset_of(finished)
    if merge:
        _core.check_output(output)
    folder = output.rstrip("/") + ".shards" if merge else output
    present = _core.datasets_in(folder)

    if not ray.is_initialized():
        ray.init()
    count = shards or _count_of(present) or _choose_count(whole.inputs.bytes, threads)
    names = [f"shard-{index:05}-of-{count:05}" for index in range(count)]
    if others := sorted(set(present) - set(names)):
        raise _core.DatasetError(
            f"{_core.shown_location(folder)} holds {others[0]!r}, "
            f"which is none of this build's {count} shards\n  Remove it, or choose another output."
        )
    carried = whole.tokenizer if isinstance(whole.tokenizer, Tokenizer) else Tokenizer(whole.tokenizer)
    work = _Work(
        inputs, ray.put(carried), carried._fingerprint(), {**options, "threads": threads}, os.getcwd()
    )
    outputs = [f"{folder.rstrip('/')}/{name}" for name in names]
    _run(work, outputs, max_retries, whole.inputs.bytes if progress and os.isatty(2) else None)

    if not merge:
        return dataset_of(_core.merge_in_place(folder))
    merged = operations.merge(folder, output, progress=False)
    for shard in outputs:
        _core.remove_dataset(shard)
    with contextlib.suppress(OSError):
        for date in pathlib.Path(folder).glob(".tokenmill-date-*"):
            date.unlink()
        os.rmdir(folder)
    return merged


def _paths_in(items: Iterator[Any]) -> list[str]:
    first = next(items, None)
    if not isinstance(first, os.PathLike):
        raise ValueError("an iterator of records cannot be shared among shards; write it to files first")
    return sorted(map(os.fspath, [first, *items]))


def _count_of(names: list[str]) -> int | None:
    """That of an earlier call, whose shards stay good though the cluster has another size now."""
    found = (re.fullmatch(r"shard-\d+-of-(\d+)", name) for name in names)
    return next((int(match[1]) for match in found if match), None)


def _choose_count(total_bytes: int, threads: int) -> int:
    """Whole rounds of all the tasks that can run at once, so that none idles in the last."""
    at_once = max(1, int(ray.cluster_resources().get("CPU", 1)) // threads)
    rounds = max(1, -(-total_bytes // (at_once * _SHARD_BYTES)))
    return min(rounds * at_once, _MAX_SHARDS)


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
    """Shows a bar unless `total_bytes` is None. The first shard that fails for good stops the others."""
    tally = None if total_bytes is None else ray.remote(num_cpus=0, max_restarts=-1)(_Tally).remote()
    task = ray.remote(num_cpus=work.options["threads"], max_retries=max_retries)(_build_shard)
    shared = ray.put(work)
    pending = {task.remote(shared, (i, len(outputs)), output, tally): i for i, output in enumerate(outputs)}
    bar = _core.ProgressBar()
    running: dict[int, tuple[int, ...]] = {}
    finished: dict[int, tuple[int, ...]] = {}
    try:
        while pending:
            for done in ray.wait(list(pending), timeout=_REPORT_SECONDS)[0]:
                outcome = ray.get(done)
                if isinstance(outcome, Exception):
                    raise outcome
                finished[pending.pop(done)] = outcome
            if tally is not None:
                with contextlib.suppress(ray.exceptions.RayError):
                    running = ray.get(tally.reports.remote(), timeout=_REPORT_SECONDS)
                bar.show(_sum_of({**running, **finished}, total_bytes or 0))
    finally:
        bar.erase()
        for unfinished in pending:
            ray.cancel(unfinished)


def _sum_of(reports: dict[int, tuple[int, ...]], total_bytes: int) -> _core.Progress:
    total = _core.Progress()
    total.total_bytes = total_bytes
    sums = map(sum, zip((0, 0, 0, 0), *reports.values(), strict=True))
    total.bytes, total.resumed_bytes, total.records, total.tokens = sums
    return total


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
            due = time.monotonic() + _REPORT_SECONDS
            tally.report.remote(shard[0], (now.bytes, resumed, now.records, now.tokens))

    own_directory = os.getcwd()
    try:
        # So that relative paths mean what they do to the caller, where this node has that folder.
        with contextlib.suppress(OSError):
            os.chdir(work.directory)
        job = job_of(work.inputs, _tokenizers[work.fingerprint], output, shard=shard, **work.options)
        account = job.run(watch).manifest["records"]
    except (_core.Error, OSError, ValueError) as error:
        return error
    finally:
        os.chdir(own_directory)
    share = job.inputs.bytes // shard[1]
    return share, share if resumed is None else resumed, account["read"], account["tokens"]
