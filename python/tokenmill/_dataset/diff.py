"""Comparing datasets and snapshots."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

from tokenmill import _core
from tokenmill._arguments import loaded, path_text, texts
from tokenmill._dataset.dataset import Dataset


class Report(dict[str, Any]):
    """What `tokenmill diff --json` prints. As a string, it is what the command prints without that flag."""

    def __str__(self) -> str:
        return _core.diff_text(json.dumps(self))


def diff(
    a: str | os.PathLike[str] | Dataset,
    b: str | os.PathLike[str] | Dataset,
    *,
    columns: str | Sequence[str] = (),
    tokenizer: str | os.PathLike[str] | _core.Tokenizer | None = None,
) -> Report:
    """Compares two datasets, snapshots, Megatron pairs or folders of splits exactly.

    Returns the dict that `tokenmill diff --json` prints: its "equal" is the verdict, and printing it shows
    where `a` and `b` differ. `columns` limits the comparison to those, and a `tokenizer` shows the tokens of
    snapshots and pairs as text.
    """
    sides: list[Any] = [
        side._stored if isinstance(side, Dataset) else path_text(name, side)
        for name, side in (("a", a), ("b", b))
    ]
    chosen = texts("columns", columns)
    return Report(
        json.loads(_core.diff(sides[0], sides[1], chosen, None if tokenizer is None else loaded(tokenizer)))
    )
