"""What dedup, decontaminate and filter share."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Any

from tokenmill import _core
from tokenmill._arguments import build_options, count
from tokenmill._dataset.operations import DatasetLike, first_of, given, needed, writing


def run_curation(
    job: _core.CurationJob,
    datasets: DatasetLike | Iterable[DatasetLike],
    output: str | os.PathLike[str] | None,
    *,
    dry_run: bool,
    sample: int | None,
    shard: str | tuple[int, int] | None,
    threads: int | None,
    memory: int | str | None,
    progress: bool,
) -> Any:
    """Returns the Dataset, or for a dry run a dict."""
    how = writing(threads, memory, progress)
    if dry_run:
        if shard is not None:
            raise ValueError("dry_run and shard exclude each other")
        return json.loads(
            job.try_out(given(datasets), None if sample is None else count("sample", sample, 32), how)
        )
    if sample is not None:
        raise ValueError("sample needs dry_run=True")
    if output is None:
        raise ValueError("pass output, or dry_run=True")
    build_options(shard=shard)  # Refuses what `build` would.
    part = shard if isinstance(shard, str | None) else "/".join(str(int(number)) for number in shard)
    return first_of(job.publish(given(datasets), needed(output), part, how))
