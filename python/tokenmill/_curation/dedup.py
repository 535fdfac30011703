"""Removes copies."""

from __future__ import annotations

import os
from collections.abc import Iterable
from numbers import Real
from typing import Any

from tokenmill import _core
from tokenmill._curation.run import run_curation
from tokenmill._dataset.operations import DatasetLike, given


def dedup(
    datasets: DatasetLike | Iterable[DatasetLike],
    output: str | os.PathLike[str] | None = None,
    *,
    threshold: float | None = None,
    exact: bool = False,
    lines: bool = False,
    against: DatasetLike | Iterable[DatasetLike] | None = None,
    dry_run: bool = False,
    sample: int | None = None,
    shard: tuple[int, int] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: bool = True,
) -> Any:
    """Writes the rows that are no copy of an earlier one, as `tokenmill dedup` does, and returns the Dataset.

    `threshold` is 0.8 unless `exact` or `lines` is set. A dry run returns a dict of counts and examples, and
    sees only the copies within its sample.
    """
    if threshold is not None and (isinstance(threshold, bool) or not isinstance(threshold, Real)):
        raise TypeError(f"threshold must be a number such as 0.8, not {threshold!r}")
    job = _core.dedup(bool(exact), threshold, bool(lines), [] if against is None else given(against))
    return run_curation(
        job,
        datasets,
        output,
        dry_run=dry_run,
        sample=sample,
        shard=shard,
        threads=threads,
        memory=memory,
        progress=progress,
    )
