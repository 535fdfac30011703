"""Counting tokens without storing them."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tokenmill import _core
from tokenmill._arguments import build_options, loaded
from tokenmill._build.inputs import gather

if TYPE_CHECKING:
    from tokenmill._arguments import TokenizerLike


def count(
    inputs: Any, tokenizer: TokenizerLike | Sequence[TokenizerLike], *, progress: bool = True, **options: Any
) -> list[dict[str, Any]]:
    """Counts the documents and tokens that `build` would store, and writes nothing.

    `tokenizer` may be a list, and the `inputs` are read only once. Returns a dict for each tokenizer, as
    `tokenmill count --json` prints them: `tokenizer`, `documents`, `rows`, `tokens`, `bytes`,
    `bytes_per_token`, percentiles of the sequence `lengths`, what became of the `records`, and the same for
    any `splits`. The `options` are those of `build`, except the ones about its output.
    """
    known = json.loads(_core.option_defaults())
    for name in options:
        if name not in known or not _core.is_counting_option(name):
            raise TypeError(f"count() got an unexpected keyword argument {name!r}")
    chosen = build_options(**options)
    given: Sequence[Any] = tokenizer if isinstance(tokenizer, list | tuple) else [tokenizer]
    tokenizers = [loaded(each, for_chats=options.get("kind") == "chat") for each in given]
    gathered = gather(inputs, "", keeps_splits=True)
    bar = _core.ProgressBar()
    try:
        watcher = bar.show if progress and os.isatty(2) else None
        return list(json.loads(_core.count(gathered, tokenizers, chosen, watcher)))
    finally:
        bar.erase()
