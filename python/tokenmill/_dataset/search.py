"""Finding a phrase in a dataset."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from tokenmill import _core
from tokenmill._arguments import loaded, path_text, positive, text, thread_count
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
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Finds the rows whose text contains the `phrase`, however it was tokenized.

    Returns a dict for each row, as `tokenmill search --json` prints them: its `split`, `row`, `column` and
    `origin`; the `start` of the first occurrence in characters, and the `count` of all; and the `match` as
    the row spells it, with its `context`. A Megatron pair needs its `tokenizer`.
    """
    text("phrase", phrase).encode()  # Names a lone surrogate, which the engine would refuse as a type.
    found = _core.search(
        dataset._stored if isinstance(dataset, Dataset) else path_text("dataset", dataset),
        text("phrase", phrase),
        None if tokenizer is None else loaded(tokenizer),
        positive("limit", limit),
        thread_count(threads),
        bool(progress),
    )
    return list(json.loads(found))
