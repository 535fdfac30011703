"""The data and the options of a Loader or of Sequences, as the engine takes them."""

from __future__ import annotations

import os

from tokenmill import _core
from tokenmill._arguments import assign, choice, count, texts
from tokenmill._dataset.dataset import Dataset
from tokenmill._loader.batches import as_dataset

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, TypeAlias

    from tokenmill._loader.batches import Data

    Mix: TypeAlias = list[tuple[Dataset, float]]

_CHOICES: dict[str, Any] = {
    "layout": _core.BatchLayout,
    "padding": _core.Padding,
    "overflow": _core.Overflow,
    "labels": _core.Labels,
    "noise": _core.Noise,
    "diffusion_weight": _core.DiffusionWeight,
    "weight_by": _core.WeightBy,
}
_SWITCHES = ("shuffle", "isolate_rows", "keep_ends", "group_by_length", "drop_last", "training")
_COUNT_BITS = {
    **dict.fromkeys(["batch_size", "length", "max_tokens", "seed", "rank", "world_size"], 64),
    "threads": 32,
    "diffusion_steps": 32,
}


def open_mix(data: Data | Mapping[Any, float]) -> Mix:
    if isinstance(data, list | tuple):
        raise TypeError("pass several datasets as a mix: {dataset: weight}")
    weighted = data.items() if hasattr(data, "items") else [(data, 1.0)]
    return [(as_dataset(source), float(weight)) for source, weight in weighted]


def _names(name: Any, dataset: Dataset) -> bool:
    if not isinstance(name, Dataset):
        return bool(
            (_core.shown_location(path) if _core.is_url(path := os.fsdecode(name)) else os.path.abspath(path))
            == dataset._absolute_path
        )
    # The views of a dataset share its path.
    same_rows = _core.view_id(name._stored) == _core.view_id(dataset._stored)
    return same_rows and name._absolute_path == dataset._absolute_path


def keyed_by_dataset(overflow: Any, data: Any, mix: Mix) -> Any:
    """If `overflow` is a mapping, its keys become the mix's own datasets, which pickle along with the mix."""
    if not hasattr(overflow, "items"):
        return overflow
    keyed: dict[Dataset, Any] = {}
    for name, value in overflow.items():
        named = [
            dataset
            for key, (dataset, _) in zip(data if hasattr(data, "items") else [data], mix, strict=True)
            if name == key or _names(name, dataset)
        ]
        if not named:
            raise ValueError(f"overflow names {name!r}, which is not in the mix")
        keyed |= dict.fromkeys(named, value)
    return keyed


def engine_arguments(
    mix: Mix, arguments: dict[str, Any]
) -> tuple[list[tuple[_core.Dataset, float]], _core.LoaderOptions]:
    options = _core.LoaderOptions()
    for name, value in arguments.items():
        if name in ("format", "pin_memory") or (value is None and name != "length"):
            continue
        if name == "overflow" and isinstance(value, dict):
            options.overflow_by_dataset = [
                _chosen(name, value[dataset]) if value.get(dataset) else None for dataset, _ in mix
            ]
            continue
        if name in _CHOICES:
            value = _chosen(name, value)
        elif name == "random_tokens":
            value = texts(name, list(value) if isinstance(value, str) else value)
        elif name == "shuffle" and isinstance(value, str):
            if value != "blocks":
                raise ValueError(f'shuffle must be True, False or "blocks", not {value!r}')
            value = options.shuffle_blocks = True
        elif name in _SWITCHES:
            value = bool(value)
        elif name == "columns":
            value = texts(name, value)
        elif name in _COUNT_BITS and value is not None:
            value = count(name, value, _COUNT_BITS[name])
        assign(options, name, value)
    return [(dataset._stored, weight) for dataset, weight in mix], options


def with_dataset_names(report: dict[str, Any], mix: Mix) -> dict[str, Any]:
    named = [
        {"path": dataset._stored.name, "weight": weight, **counts}
        for (dataset, weight), counts in zip(mix, report["datasets"], strict=True)
    ]
    return report | {"datasets": named}


def is_remote(mix: Mix) -> bool:
    return any(dataset._stored.is_remote for dataset, _ in mix)


def traffic_report(mix: Mix, waited_seconds: float) -> dict[str, Any]:
    """Empty for local data. Views of one dataset share its counts."""
    stored = [dataset._stored for dataset, _ in mix if dataset._stored.is_remote]
    counts = {key: own for key, *own in (each.traffic() for each in stored)}.values()
    totals = zip(
        ("requests", "repeated_requests", "bytes"), map(sum, zip(*counts, strict=True)), strict=False
    )
    return {"remote": {**dict(totals), "waited_seconds": waited_seconds}} if stored else {}


def _chosen(name: str, value: Any) -> Any:
    choices = _CHOICES[name].__members__
    return choices[choice(name, value, choices)]
