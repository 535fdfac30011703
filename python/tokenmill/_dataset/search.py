"""Finding a phrase in a dataset."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from tokenmill import _core
from tokenmill._arguments import count, loaded, path_text, positive, text
from tokenmill._dataset.dataset import Dataset

if TYPE_CHECKING:
    from tokenmill._arguments import TokenizerLike


def search(
    dataset: Dataset | str | os.PathLike[str],
    phrase: str,
    *,
    limit: int | None = None,
    tokenizer: TokenizerLike | None = None,
    threads: int | None = None,
) -> list[dict[str, Any]]:
    """The rows whose text has the phrase, however it was tokenized, as `tokenmill search --json` prints.

    Each match has the `split`, `row` and `column`; the row's `origin`; the `start` of the first occurrence
    in characters, and the `count` of all; and the `match` as the row spells it, with its `context`.
    A bare Megatron pair needs its `tokenizer`.
    """
    text("phrase", phrase).encode()  # Names a lone surrogate, which the engine would refuse as a type.
    found = _core.search(
        dataset._stored if isinstance(dataset, Dataset) else path_text("dataset", dataset),
        text("phrase", phrase),
        None if tokenizer is None else loaded(tokenizer),
        positive("limit", limit),
        count("threads", threads or 0, 10),
    )
    return list(json.loads(found))
