"""Plans a job's shards, waits for their tasks, and joins their outputs."""

import contextlib
import os
import pathlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import ray

from tokenmill import _core
from tokenmill._dataset import operations
from tokenmill._dataset.dataset import Dataset, dataset_of

# A lost shard costs minutes at most.
_SHARD_BYTES = 4 << 30
# Each part of an open dataset takes a few of the 65,530 mappings that Linux allows a process.
_MAX_SHARDS = 4096
REPORT_SECONDS = 0.5


def check_job(name: str, output: str, shards: int | None, threads: int, options: Mapping[str, Any]) -> None:
    if not output or "shard" in options:
        raise ValueError(f"{name} on Ray needs an output, and chooses each `shard` itself")
    if threads < 1 or (shards is not None and shards < 1):
        raise ValueError("threads and shards must be 1 or more")


def plan_shards(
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


def join(folder: str, outputs: list[str], output: str) -> Dataset:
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


def _count_of(names: list[str]) -> int | None:
    """That of an earlier call, whose shards stay good though the cluster has another size now."""
    found = (re.fullmatch(r"shard-\d+-of-(\d+)", name) for name in names)
    return next((int(match[1]) for match in found if match), None)


def _choose_count(total_bytes: int, threads: int) -> int:
    """Whole rounds of all the tasks that can run at once, so that none idles in the last."""
    at_once = max(1, int(ray.cluster_resources().get("CPU", 1)) // threads)
    rounds = max(1, -(-total_bytes // (at_once * _SHARD_BYTES)))
    return min(rounds * at_once, _MAX_SHARDS)


def wait_for(tasks: list[Any], show: Callable[[dict[int, tuple[int, ...]]], None]) -> None:
    """Calls `show` with the outcomes so far. The first shard that fails for good stops the others."""
    pending = {task: index for index, task in enumerate(tasks)}
    finished: dict[int, tuple[int, ...]] = {}
    try:
        while pending:
            for done in ray.wait(list(pending), timeout=REPORT_SECONDS)[0]:
                outcome = ray.get(done)
                if isinstance(outcome, Exception):
                    raise outcome
                finished[pending.pop(done)] = outcome
            show(finished)
    finally:
        for unfinished in pending:
            ray.cancel(unfinished)


@contextlib.contextmanager
def working_in(directory: str) -> Iterator[None]:
    """So that relative paths mean what they do to the caller, where this node has that folder."""
    own_directory = os.getcwd()
    with contextlib.suppress(OSError):
        os.chdir(directory)
    try:
        yield
    finally:
        os.chdir(own_directory)


def sum_of(reports: dict[int, tuple[int, ...]], total_bytes: int) -> _core.Progress:
    total = _core.Progress()
    total.total_bytes = total_bytes
    sums = map(sum, zip((0, 0, 0, 0), *reports.values(), strict=True))
    total.bytes, total.resumed_bytes, total.records, total.tokens = sums
    return total
