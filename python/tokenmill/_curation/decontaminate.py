"""Dropping the rows that overlap an evaluation set."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tokenmill import _core
from tokenmill._arguments import build_options, count, texts
from tokenmill._build.inputs import gather
from tokenmill._curation.run import run_curation
from tokenmill._dataset.operations import DatasetLike

if TYPE_CHECKING:
    from tokenmill._arguments import TokenizerLike


def decontaminate(
    datasets: DatasetLike | Iterable[DatasetLike],
    output: str | os.PathLike[str] | None = None,
    *,
    against: Any,
    field: str | Sequence[str] = (),
    ngram: int = 13,
    min_overlap: float = 0,
    input_format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    csv_header_line: int | None = None,
    skip_initial_space: bool | None = None,
    input_tokenizer: TokenizerLike | None = None,
    replace_invalid: bool = False,
    dry_run: bool = False,
    sample: int | None = None,
    shard: str | tuple[int, int] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: bool = True,
) -> Any:
    """Drops the rows that overlap an evaluation set, as `tokenmill decontaminate` does.

    `against` is anything that `build` reads; pass `iter(texts)` for texts. Returns the new `Dataset`, whose
    `manifest["history"][-1]["findings"]` lists the evaluation items that were found. With `dry_run=True` it
    needs no `output`, and returns that entry of the history alone.
    """
    reading = build_options(
        input_format=input_format,
        encoding=encoding,
        separator=separator,
        csv_header_line=csv_header_line,
        skip_initial_space=skip_initial_space,
        input_tokenizer=input_tokenizer,
        replace_invalid=replace_invalid,
    )
    # The items are read twice, first for the names of their fields.
    held = list(against) if isinstance(against, Iterator) else None
    inputs, previews = (
        gather(against if held is None else iter(held), output or "", keeps_splits=True) for _ in range(2)
    )
    job = _core.decontamination(
        inputs, previews, texts("field", field), reading, count("ngram", ngram, 32), min_overlap
    )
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
