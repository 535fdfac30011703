"""Task tokens, slot filling and paired datasets, for prompt tuning and prompt watermarking.

Rows come from `tokenmill.build(..., kind="prompt")`, and batches from `Loader(..., layout="padded")`.
The functions on batches take NumPy arrays or torch tensors, on any device, and return the same kind.
"""

import importlib
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from tokenmill import _core
from tokenmill._arguments import choice, output_path, text
from tokenmill._dataset.dataset import Dataset
from tokenmill._promptcare import load_cache_dataset, load_cache_record, use_llama_ids_of_transformers_4
from tokenmill._tokenizer.added_token import AddedToken

__all__ = [
    "add_labels",
    "add_task_specific_tokens",
    "add_task_tokens",
    "fill_slots",
    "label_table",
    "load_cache_dataset",
    "load_cache_record",
    "marked_rows",
    "pair",
]

_Tokenizer = TypeVar("_Tokenizer")

_ATTRIBUTES = {
    "predict_token": "[P]",
    "prompt_token": "[T]",
    "skey_token": "[K]",
    "key_token": "[K]",
    "lama_y": "[Y]",
}
# Roles or, for files that name none, tokens. The prompt encoder makes the same choices.
_STAND_INS = {
    "pad_token": ("[PAD]", "<pad>", "eos_token", "<|endoftext|>"),
    "mask_token": ("[MASK]", "<mask>", "unk_token", "eos_token", "<|endoftext|>"),
}


def add_task_tokens(
    tokenizer: _Tokenizer, *, order: Literal["PTKY", "KTPY"] = "PTKY", strip: bool = False
) -> _Tokenizer:
    """Registers [P], [T], [K] and [Y] in a tokenmill or transformers tokenizer, and returns it.

    It gains `predict_token`, `prompt_token`, `skey_token` (also `key_token`) and `lama_y`, with their `_id`s.
    Without a pad token it pads with its EOS, and without a mask token it masks with its unknown token.
    With `strip` the four take the whitespace around them, as in the slow tokenizers of transformers 4.30.
    """
    choice("order", order, ("PTKY", "KTPY"))
    target: Any = tokenizer
    if not hasattr(target, "add_special_tokens"):
        raise TypeError(f"tokenizer must be tokenmill's or transformers', not {type(tokenizer).__name__}")
    tokens: list[Any] = [f"[{letter}]" for letter in order]
    if strip:
        is_ours = isinstance(target, _core.Tokenizer)
        token_class = AddedToken if is_ours else importlib.import_module("transformers").AddedToken
        tokens = [token_class(token, lstrip=True, rstrip=True, normalized=False) for token in tokens]
        target.add_tokens(tokens, special_tokens=True)  # The next call would pass over those that it has.
    # The second argument keeps the other special tokens. Its name depends on the version.
    target.add_special_tokens({"additional_special_tokens": tokens}, False)
    for name, token in _ATTRIBUTES.items():
        setattr(target, name, token)
        setattr(target, f"{name}_id", target.convert_tokens_to_ids(token))
    target.lama_x_id = target.lama_y_id  # PromptCARE's name for it.
    added = target.get_added_vocab()
    for role, candidates in _STAND_INS.items():
        found = (name if name in added else getattr(target, name, None) for name in candidates)
        if getattr(target, role) is None and (stand_in := next(filter(None, found), None)):
            setattr(target, role, stand_in)
    return tokenizer


def add_task_specific_tokens(tokenizer: _Tokenizer) -> _Tokenizer:
    """PromptCARE's function: `add_task_tokens`, but GPT and OPT pad and mask with their unknown token.

    A transformers tokenizer keeps the ids of its version. tokenmill's gets those of transformers 4 for Llama.
    """
    target: Any = tokenizer
    if isinstance(target, _core.Tokenizer):
        use_llama_ids_of_transformers_4(target)
    # PromptCARE goes by the name alone, and so spoils a RoBERTa that lies under /opt.
    roles = getattr(target, "special_tokens_map", {})
    is_causal = roles.get("mask_token") in (None, roles.get("unk_token"))
    add_task_tokens(tokenizer)
    if is_causal and target.unk_token and any(name in target.name_or_path for name in ("gpt", "opt")):
        target.pad_token = target.mask_token = target.unk_token
    return tokenizer


def fill_slots(batch: Mapping[str, Any], *, prompt_ids: Any = None, key_ids: Any = None) -> dict[str, Any]:
    """A copy of the batch with `prompt_ids` in the [T] slots of both versions, and `key_ids` in [K].

    Each is one list of ids for all rows, or one for each row; None leaves those slots as they are. Raises
    ValueError unless each row has exactly one [P], and as many slots as there are ids.
    """
    filled = dict(batch)
    mask = batch.get("attention_mask")
    if mask is not None and not _integers(mask, like=mask).any():
        return filled  # The line of padding that a rank without a row gets.
    for version in ("", "key_") if key_ids is not None or "key_input_ids" in batch else ("",):
        _slots(batch, f"{version}predict_mask", 1)
        ids = batch[f"{version}input_ids"]
        ids = filled[f"{version}input_ids"] = _integers(ids, like=ids)
        fillings = {f"{version}prompt_mask": prompt_ids, "key_trigger_mask": key_ids if version else None}
        for mask, given in fillings.items():
            if given is None:
                continue
            values = _integers(given, like=ids)
            rows = math.prod(ids.shape[:-1])
            if not values.ndim or math.prod(values.shape[:-1]) not in (1, rows):
                raise ValueError(f"ids of the shape {tuple(values.shape)} do not fit a batch of {rows} rows")
            slots = _slots(batch, mask, values.shape[-1])
            # Adding to a column of zeros repeats one list for all rows, in NumPy and torch alike.
            ids[slots] = (ids[..., :1] * 0 + values).reshape(-1)
    return filled


def label_table(table: Any) -> NDArray[np.int64]:
    """A row of vocabulary ids for each class, from a JSON file's path, JSON text, a mapping or a list.

    A mapping's order counts, and its keys do not.
    """
    if isinstance(table, os.PathLike) or (isinstance(table, str) and table.lstrip()[:1] not in ("{", "[")):
        table = Path(table).read_text(encoding="utf-8-sig")
    if isinstance(table, str):
        table = json.loads(table)
    if hasattr(table, "tolist"):
        table = table.tolist()
    rows = [np.atleast_1d(row) for row in (table.values() if isinstance(table, Mapping) else table)]
    if len({row.shape for row in rows}) != 1 or any(row.dtype.kind not in "iu" for row in rows):
        raise ValueError(
            f"a label table needs as many ids for each class, not {[row.tolist() for row in rows]!s:.200}"
        )
    return np.array(rows, np.int64)


def add_labels(batch: Mapping[str, Any], table: Any, *, key_table: Any = None) -> dict[str, Any]:
    """A copy of the batch with `labels` and `key_labels`: the tables' rows for each `label`.

    The tables are what `label_table` takes; the key's defaults to the other. The label -1 picks the last row.
    """
    label = batch["label"]
    if "float" in str(getattr(label, "dtype", "")):
        raise ValueError("the labels are scores, which pick no row of a table")
    labelled = dict(batch)
    classes = _integers(label, like=label)
    for name, given in {"labels": table, "key_labels": table if key_table is None else key_table}.items():
        rows = _integers(label_table(given), like=label)
        if outside := classes[(classes < -1) | (classes >= len(rows))].tolist():
            raise ValueError(
                f"the table for {name} has {len(rows)} classes, but a row has the label {outside[0]}"
            )
        labelled[name] = rows[classes]
    return labelled


def marked_rows(count: int, *, rate: float = 0.05, seed: int = 12345) -> NDArray[np.int64]:
    """1 for each of the ceil(count * rate) rows that carry the key, and 0 for the rest.

    They are the first of NumPy's legacy permutation for the seed. `marked[batch["idx"]]` gives a batch's.
    """
    if not 0 <= rate <= 1:
        raise ValueError(f"rate must be from 0 to 1, not {rate}")
    marked = np.zeros(count, np.int64)
    marked[np.random.RandomState(seed).permutation(count)[: math.ceil(count * rate)]] = 1
    return marked


def pair(clean: Any, other: Any, prefix: str = "sw_", *, output: str | os.PathLike[str] | None = None) -> Any:
    """Each whole row of `clean`, plus `input_ids` and `attention_mask` of the same row of `other`.

    A side is a dataset, its path, a tokenized `datasets` object or a list of rows, giving a Dataset; or a
    mapping or folder of such splits, which gives a dict of them. Without `output` they go into the cache.
    Too few rows in `other` raise DatasetError; surplus ones are counted in the manifest as "surplus_rows".
    """
    place = output_path(output)
    sides = _splits(clean, "clean", None), _splits(other, "other", ("input_ids", "attention_mask"))
    paired = {name: Dataset(stored) for name, stored in _core.pair(*sides, text("prefix", prefix), place)}
    return paired.get("", paired)


def _splits(side: Any, called: str, columns: tuple[str, ...] | None) -> _core.Splits:
    if isinstance(side, str | os.PathLike):
        return _core.Splits.open(side)
    splits = _core.Splits()
    has_splits = isinstance(side, Mapping) and "input_ids" not in side
    for key, rows in side.items() if has_splits else [("", side)]:
        split = str(key)
        if has_splits and not split:
            raise ValueError("a split needs a name")
        if isinstance(rows, str | os.PathLike):
            splits.add_dataset(split, _core.Dataset.open(rows))
        elif isinstance(rows, Dataset):
            splits.add_dataset(split, rows._stored)
        else:
            from tokenmill._dataset.table_columns import stored_columns

            name = f"{called}[{split!r}]" if split else called
            splits.add_table(split, name, stored_columns(rows, name, columns))
    return splits


def _integers(values: Any, like: Any) -> Any:
    """A copy as int64: a tensor on the device of `like` if that is one, and otherwise an array."""
    if not hasattr(like, "detach"):
        return np.array(values.detach().cpu() if hasattr(values, "detach") else values, np.int64)
    import torch

    tensor = values.detach() if hasattr(values, "detach") else torch.from_numpy(np.array(values, np.int64))
    return tensor.to(like.device, torch.int64, copy=True)


def _slots(batch: Mapping[str, Any], name: str, expected: int) -> Any:
    slots = _integers(batch[name], like=batch[name]) != 0
    for row, count in enumerate(slots.sum(-1).reshape(-1).tolist()):
        if count != expected:
            raise ValueError(f"row {row} of the batch has {count} slots in {name}, not {expected}")
    return slots
