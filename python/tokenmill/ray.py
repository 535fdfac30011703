"""Builds or curates a dataset on a Ray cluster, as shards that are Ray tasks. See docs/clusters.md."""

import contextlib
import os
import pathlib
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

try:
    import ray
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("tokenmill.ray needs Ray: pip install 'tokenmill[ray]'", name="ray") from error

import tokenmill
from tokenmill import _core
from tokenmill._build.build import job_of
from tokenmill._dataset import operations
from tokenmill._dataset.dataset import Dataset, dataset_of
from tokenmill._tokenizer.tokenizer import Tokenizer

__all__ = ["build", "decontaminate", "dedup", "filter"]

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
    folder, outputs = _plan_shards(output, merge, shards, whole.inputs.bytes, threads)
    carried = whole.tokenizer if isinstance(whole.tokenizer, Tokenizer) else Tokenizer(whole.tokenizer)
    work = _Work(
        inputs, ray.put(carried), carried._fingerprint(), {**options, "threads": threads}, os.getcwd()
    )
    _run(work, outputs, max_retries, whole.inputs.bytes if progress and os.isatty(2) else None)
    return _join(folder, outputs, output)


def dedup(datasets: Any, output: str | os.PathLike[str], **options: Any) -> Dataset:
    """As `tokenmill.dedup`, with `build`'s `shards`, `threads`, `merge` and `max_retries`."""
    return _curate("dedup", datasets, output, **options)


def decontaminate(datasets: Any, output: str | os.PathLike[str], *, against: Any, **options: Any) -> Dataset:
    """As `tokenmill.decontaminate`, with `build`'s `shards`, `threads`, `merge` and `max_retries`."""
    if isinstance(against, Iterator):
        against = [{"text": item} if isinstance(item, str) else item for item in against]
    return _curate("decontaminate", datasets, output, against=against, **options)


def filter(datasets: Any, output: str | os.PathLike[str], **options: Any) -> Dataset:
    """As `tokenmill.filter`, with `build`'s `shards`, `threads`, `merge` and `max_retries`."""
    return _curate("filter", datasets, output, **options)


def _curate(
    operation: str,
    datasets: Any,
    output: str | os.PathLike[str],
    *,
    shards: int | None = None,
    threads: int = 1,
    merge: bool = False,
    max_retries: int = 3,
    progress: bool = True,
    **options: Any,
) -> Dataset:
    if not os.fspath(output) or "shard" in options or options.get("dry_run"):
        raise ValueError(
            f"{operation} on Ray needs an output, chooses each `shard` itself, and has no dry run"
        )
    if threads < 1 or (shards is not None and shards < 1):
        raise ValueError("threads and shards must be 1 or more")
    if isinstance(datasets, Iterator):
        datasets = list(datasets)
    output = os.fspath(output)
    total_bytes = _core.bytes_to_curate(operations.given(datasets), output)
    folder, outputs = _plan_shards(output, merge, shards, total_bytes, threads)
    task = ray.remote(num_cpus=threads, max_retries=max_retries)(_curate_shard)
    shared = ray.put({**options, "datasets": datasets, "threads": threads, "progress": False})
    bar = _core.ProgressBar() if progress and os.isatty(2) else None

    def show(finished: dict[int, tuple[int, ...]]) -> None:
        if bar is not None:
            share = total_bytes // len(outputs)
            bar.show(_sum_of({i: (share, 0, *counts) for i, counts in finished.items()}, total_bytes))

    tasks = [
        task.remote(operation, shared, (i, len(outputs)), to, os.getcwd()) for i, to in enumerate(outputs)
    ]
    try:
        _wait_for(tasks, show)
    finally:
        if bar is not None:
            bar.erase()
    return _join(folder, outputs, output)


def _curate_shard(
    operation: str, options: dict[str, Any], shard: tuple[int, int], output: str, directory: str
) -> tuple[int, ...] | Exception:
    try:
        with _working_in(directory):
            step = getattr(tokenmill, operation)(output=output, shard=shard, **options).manifest["history"][
                -1
            ]
    except (_core.Error, OSError, TypeError, ValueError) as error:
        return error
    return step["rows_in"], step["tokens_out"]


def _plan_shards(
    output: str, merge: bool, shards: int | None, total_bytes: int, threads: int
) -> tuple[str, list[str]]:
    """The folder of the shards, and each one's output."""
    if merge:
        _core.check_output(output)
    folder = output.rstrip("/") + ".shards" if merge else output
    present = _core.datasets_in(folder)
    if not ray.is_initialized():
        ray.init()
    count = shards or _count_of(present) or _choose_count(total_bytes, threads)
    names = [f"shard-{index:05}-of-{count:05}" for index in range(count)]
    if others := sorted(set(present) - set(names)):
        raise _core.DatasetError(
            f"{_core.shown_location(folder)} holds {others[0]!r}, "
            f"which is none of this build's {count} shards\n  Remove it, or choose another output."
        )
    return folder, [f"{folder.rstrip('/')}/{name}" for name in names]


def _join(folder: str, outputs: list[str], output: str) -> Dataset:
    if folder == output:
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
    """Shows a bar unless `total_bytes` is None."""
    tally = None if total_bytes is None else ray.remote(num_cpus=0, max_restarts=-1)(_Tally).remote()
    task = ray.remote(num_cpus=work.options["threads"], max_retries=max_retries)(_build_shard)
    shared = ray.put(work)
    bar = _core.ProgressBar()
    running: dict[int, tuple[int, ...]] = {}

    def show(finished: dict[int, tuple[int, ...]]) -> None:
        if tally is not None:
            with contextlib.suppress(ray.exceptions.RayError):
                running.update(ray.get(tally.reports.remote(), timeout=_REPORT_SECONDS))
            bar.show(_sum_of({**running, **finished}, total_bytes or 0))

    try:
        _wait_for(
            [task.remote(shared, (i, len(outputs)), output, tally) for i, output in enumerate(outputs)], show
        )
    finally:
        bar.erase()


def _wait_for(tasks: list[Any], show: Callable[[dict[int, tuple[int, ...]]], None]) -> None:
    """Calls `show` with the outcomes so far. The first shard that fails for good stops the others."""
    pending = {task: index for index, task in enumerate(tasks)}
    finished: dict[int, tuple[int, ...]] = {}
    try:
        while pending:
            for done in ray.wait(list(pending), timeout=_REPORT_SECONDS)[0]:
                outcome = ray.get(done)
                if isinstance(outcome, Exception):
                    raise outcome
                finished[pending.pop(done)] = outcome
            show(finished)
    finally:
        for unfinished in pending:
            ray.cancel(unfinished)


@contextlib.contextmanager
def _working_in(directory: str) -> Iterator[None]:
    """So that relative paths mean what they do to the caller, where this node has that folder."""
    own_directory = os.getcwd()
    with contextlib.suppress(OSError):
        os.chdir(directory)
    try:
        yield
    finally:
        os.chdir(own_directory)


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

    try:
        with _working_in(work.directory):
            job = job_of(work.inputs, _tokenizers[work.fingerprint], output, shard=shard, **work.options)
            account = job.run(watch).manifest["records"]
    except (_core.Error, OSError, ValueError) as error:
        return error
    share = job.inputs.bytes // shard[1]
    return share, share if resumed is None else resumed, account["read"], account["tokens"]
