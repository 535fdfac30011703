"""tokenmill.filter"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from tokenmill import _core
from tokenmill._arguments import assign, path_text, text, texts
from tokenmill._curation.run import run_curation
from tokenmill._dataset.operations import DatasetLike


def filter(
    datasets: DatasetLike | Iterable[DatasetLike],
    output: str | os.PathLike[str] | None = None,
    *,
    rules: str | Iterable[str] | None = None,
    thresholds: Mapping[str, float | bool | str | None] | None = None,
    classifier: str | os.PathLike[str] | None = None,
    label: str | Iterable[str] | None = None,
    min_score: float | None = None,
    max_score: float | None = None,
    keep_scores: bool = False,
    score_only: bool = False,
    score_prefix: str = "",
    dry_run: bool = False,
    sample: int | None = None,
    shard: str | tuple[int, int] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: bool = True,
) -> Any:
    """Drops rows by quality rules or by a fastText classifier, as `tokenmill filter` does.

    `thresholds` is a dict such as `{"min_doc_words": 20}`, in which None turns a rule off. Returns the new
    `Dataset`. With `dry_run=True` it needs no `output`, and returns a dict of counts and examples.
    """
    options = _core.FilterOptions()
    options.rules, options.labels = _names("rules", rules), _names("label", label)
    if rules is not None and not options.rules and classifier is None:
        raise ValueError("rules is empty, and there is no classifier")
    if not isinstance(thresholds, Mapping | None):
        raise TypeError(f'thresholds must be a dict such as {{"min_doc_words": 20}}, not {thresholds!r}')
    options.thresholds = [
        (text("thresholds", name), "off" if value is None else str(value))
        for name, value in (thresholds or {}).items()
    ]
    if classifier is not None:
        assign(options, "classifier", path_text("classifier", classifier))
    for name, score in {"min_score": min_score, "max_score": max_score}.items():
        if score is not None:
            assign(options, name, score)
    options.keep_scores, options.score_only = bool(keep_scores), bool(score_only)
    options.score_prefix = text("score_prefix", score_prefix)
    return run_curation(
        options.job(),
        datasets,
        output,
        dry_run=dry_run,
        sample=sample,
        shard=shard,
        threads=threads,
        memory=memory,
        progress=progress,
    )


def _names(name: str, value: str | Iterable[str] | None) -> list[str]:
    """One text is a list with commas, as on the command line."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else texts(name, value)
