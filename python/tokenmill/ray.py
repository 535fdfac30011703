"""Builds or curates a dataset on a Ray cluster, as shards that are Ray tasks. See docs/clusters.md."""

import os
from collections.abc import Iterator
from typing import Any

try:
    import ray  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("tokenmill.ray needs Ray: pip install 'tokenmill[ray]'", name="ray") from error

from tokenmill import _core
from tokenmill._dataset.dataset import Dataset
from tokenmill._ray.building import build_in_shards
from tokenmill._ray.curating import curate_in_shards

__all__ = ["build", "decontaminate", "dedup", "filter"]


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
    """Runs `tokenmill.build` on a Ray cluster, and returns the `Dataset`.

    The inputs and the output must be URLs, or paths that all nodes see. A second call builds only the shards
    that are not finished.

    Args:
        shards: The number of tasks. By default it follows the size of the inputs and of the cluster.
        threads: The CPUs that each task takes.
        merge: By default the dataset stays in parts, one for each shard. With True they are copied, on this
            machine, into the files that one build would write.
        max_retries: How often a task is tried again after its worker is lost.
        options: Those of `tokenmill.build`.
    """
    return build_in_shards(
        inputs,
        tokenizer,
        os.fspath(output),
        shards=shards,
        threads=threads,
        merge=merge,
        max_retries=max_retries,
        progress=progress,
        **options,
    )


def dedup(datasets: Any, output: str | os.PathLike[str], **options: Any) -> Dataset:
    """Runs `tokenmill.dedup` on a Ray cluster.

    It takes that function's options, and `shards`, `threads`, `merge` and `max_retries` as
    `tokenmill.ray.build` does.
    """
    return curate_in_shards("dedup", datasets, os.fspath(output), **options)


def decontaminate(datasets: Any, output: str | os.PathLike[str], *, against: Any, **options: Any) -> Dataset:
    """Runs `tokenmill.decontaminate` on a Ray cluster.

    It takes that function's options, and `shards`, `threads`, `merge` and `max_retries` as
    `tokenmill.ray.build` does.
    """
    if isinstance(against, Iterator):
        against = [{"text": item} if isinstance(item, str) else item for item in against]
    return curate_in_shards("decontaminate", datasets, os.fspath(output), against=against, **options)


def filter(datasets: Any, output: str | os.PathLike[str], **options: Any) -> Dataset:
    """Runs `tokenmill.filter` on a Ray cluster.

    It takes that function's options, and `shards`, `threads`, `merge` and `max_retries` as
    `tokenmill.ray.build` does.
    """
    return curate_in_shards("filter", datasets, os.fspath(output), **options)
