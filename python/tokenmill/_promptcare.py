"""PromptCARE's cache functions, and the tokenizer that it has for Llama."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tokenmill import _core
from tokenmill._dataset.dataset import Dataset

_PAIRED = ("input_ids", "attention_mask")
_BATCH_ROWS = 1000


def load_cache_dataset(
    tokenizer: Any, sc_datasets: Mapping[str, Any], sw_datasets: Mapping[str, Any], **kwargs: Any
) -> dict[str, list[dict[str, Any]]]:
    """For each clean split a list of its rows, with the other side's `sw_input_ids` and `sw_attention_mask`.

    The values are those that the two sides give. Nothing is cached, so the result is never stale, and
    `tokenizer` and `kwargs` have no effect. `pair` stores the same rows as a dataset.
    """
    for split, clean in sc_datasets.items():
        if split not in sw_datasets:
            raise _core.DatasetError(f"the other side has no split {split!r}; it has {list(sw_datasets)}")
        other = sw_datasets[split]
        if len(other) < len(clean):
            raise _core.DatasetError(
                f"the other side has {len(other):,} rows in {split!r}, too few for {len(clean):,}\n"
                "  Rows are paired by position. Build both sides from the same records."
            )
        if isinstance(clean, Dataset) and isinstance(other, Dataset):
            _core.check_one_vocabulary([clean._stored, other._stored])
    return {
        split: [
            {**row, **{f"sw_{name}": other[name] for name in _PAIRED}}
            for row, other in zip(_rows(clean), _rows(sw_datasets[split], _PAIRED), strict=False)
        ]
        for split, clean in sc_datasets.items()
    }


def _rows(table: Any, wanted: tuple[str, ...] | None = None) -> Iterator[Mapping[str, Any]]:
    """`datasets` makes Python's values much faster for many rows at once."""
    format = getattr(table, "format", None)
    if not isinstance(format, Mapping) or format["type"] is not None:
        yield from table
        return
    if wanted and set(wanted) <= set(table.column_names):
        table = table.with_format(None, columns=list(wanted))
    for start in range(0, len(table), _BATCH_ROWS):
        columns = table[start : start + _BATCH_ROWS]
        yield from (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))


def load_cache_record(datasets: Mapping[str, Any]) -> Any:
    """What was saved under PromptCARE's name for ReCoRD beside the train split's files, or else None.

    The file may hold only tensors and plain values.
    """
    name = f"cache-clean+poison-{hashlib.md5(b'record', usedforsecurity=False).hexdigest()}.arrow"
    files = getattr(datasets["train"], "cache_files", None)
    if not files or not (path := Path(files[0]["filename"]).with_name(name)).exists():
        return None
    import torch

    return torch.load(path, weights_only=True)


def use_llama_ids_of_transformers_4(tokenizer: Any) -> None:
    """There, text after a special token starts a new word, and PromptCARE's slow class pads on the right.

    It changes a tokenmill tokenizer in place.
    """
    if not tokenizer.is_fast or not tokenizer._settings.get("tokenizer_class", "").startswith("Llama"):
        return
    name, files, changes = tokenizer._pack()

    def update(file: str, **members: Any) -> None:
        files[file] = json.dumps(json.loads(files.get(file, b"{}")) | members).encode()

    update("tokenmill.json", use_fast=False)
    if "tokenizer.json" in files:
        update("tokenizer_config.json", tokenizer_class="LlamaTokenizerFast")
    _core.assign_tokenizer(tokenizer, _core.Tokenizer._unpack(name, files, changes))
    tokenizer._read_settings()
    tokenizer.padding_side = json.loads(files.get("tokenizer_config.json", b"{}")).get(
        "padding_side", "right"
    )
