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
    shard: str | tuple[int, int] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: bool = True,
) -> Any:
    """Removes exact and near duplicates, as `tokenmill dedup` does. The first of each group is kept.

    `threshold` is 0.8 unless `exact` or `lines` is set. Returns the new `Dataset`. With `dry_run=True` it
    needs no `output`, sees only the duplicates within its sample, and returns a dict of counts and examples.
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
