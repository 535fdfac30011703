"""TRL's preference trainers, on rows that are tokenized already. See docs/dpo-and-kto.md."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import trl

from tokenmill._dataset.dataset import Dataset

__all__ = ["DPOTrainer", "KTOTrainer"]

# TRL has no way to skip its tokenizing but to override a private method, which any release may change.
_KNOWN_TRL = "1.20"
if not trl.__version__.startswith(f"{_KNOWN_TRL}."):
    raise ImportError(
        f"tokenmill.trl works with TRL {_KNOWN_TRL}, but this is {trl.__version__}. "
        f"Install that one: pip install 'trl=={_KNOWN_TRL}.*'"
    )

_IGNORE = -100


def _as_datasets(data: Any) -> Any:
    if isinstance(data, Dataset):
        return data.to_datasets()
    if isinstance(data, dict):
        return type(data)({name: _as_datasets(each) for name, each in data.items()})
    # An export has these for LLaMA-Factory, all null. TRL would take them for data with images.
    media = ["images", "videos", "audios"]
    columns = _columns_of(data)
    is_export = columns >= {*media} and columns & {"chosen_input_ids", "kto_tags"}
    return data.remove_columns(media) if is_export else data


def _check_vocabulary(data: Any, processing_class: Any) -> None:
    """Plain TRL tokenizes for its model, so users expect that changing the model's name is enough."""
    for dataset in data.values() if isinstance(data, dict) else [data]:
        if not isinstance(dataset, Dataset) or "tokenizer" not in (dataset.manifest or {}):
            continue
        tokenizer = getattr(processing_class, "tokenizer", processing_class)
        theirs = {id: token for token, id in tokenizer.get_vocab().items()}
        for token, id in dataset.tokenizer.get_vocab().items():
            if theirs.get(id, token) != token:
                raise ValueError(
                    f"the id {id} is {token!r} in the dataset, but {theirs[id]!r} in the trainer's tokenizer "
                    f"{tokenizer.name_or_path!r}\n  Build the dataset with this model's tokenizer."
                )


def _split_rows(batch: Any, sides: dict[str, str], tokenizer: Any) -> dict[str, list[Any]]:
    """TRL's columns: the prompt that the sides share, and the completion of each.

    TRL trains a whole completion, and so the newline after the last answer too. Other tokens that our labels
    leave out are stored as `~id`, which is negative, until `_collate` masks them.
    """

    @functools.cache
    def has_text(ids: tuple[int, ...]) -> bool:
        return bool(tokenizer.decode(list(ids), skip_special_tokens=True).strip())

    columns: dict[str, list[Any]] = {name: [] for name in ("prompt_ids", *sides.values())}
    arrays = [batch[side + name].to_numpy() for side in sides for name in ("input_ids", "labels")]
    for row in zip(*arrays, strict=True):
        marked = []
        for ids, labels in zip(row[::2], row[1::2], strict=True):
            trained = np.flatnonzero(labels != _IGNORE)
            if not trained.size or (labels[trained] != ids[trained]).any():
                raise ValueError("a row trains no token, or has labels that are not its ids")
            marked.append(ids.astype(np.int32))
            end = len(ids) if has_text(tuple(ids[trained[-1] + 1 :].tolist())) else trained[-1]
            marked[-1][:end] ^= -(labels[:end] == _IGNORE).astype(np.int32)
        shortest = min(map(len, marked))
        first, last = marked[0][:shortest], marked[-1][:shortest]
        start = np.argmax((first >= 0) | (first != last))
        columns["prompt_ids"].append(~first[:start])
        for name, ids in zip(sides.values(), marked, strict=True):
            columns[name].append(ids[start:])
    return columns


def _collate(collator: Callable[[Any], dict[str, Any]], examples: Any) -> dict[str, Any]:
    batch = collator(examples)
    for prefix in ("", "KL_"):
        ids = batch.get(prefix + "input_ids")
        if ids is not None and (untrained := ids < 0).any():
            batch[prefix + "completion_mask"][untrained] = 0
            ids[untrained] = ~ids[untrained]
    return batch


def _refuse_what_trl_ignores(dataset: Any, sides: dict[str, str]) -> None:
    for side in sides:
        if side + "loss_scale" in dataset.column_names:
            raise ValueError("TRL cannot weigh tokens by their loss_scale; build without it")
        media = side + "media"
        if media in dataset.column_names and any(each != "[]" for each in dataset.unique(media)):
            raise ValueError("rows with images, videos or sounds cannot be passed; give TRL the raw records")


def _refuse_unasked_cuts(dataset: Any, sides: dict[str, str], args: Any) -> None:
    if args.max_length is None or args.max_length != type(args).max_length:
        return
    rows = dataset.with_format("arrow")[:]
    longest = max(pc.max(pc.list_value_length(rows[side + "input_ids"])).as_py() or 0 for side in sides)
    if longest > args.max_length:
        raise ValueError(
            f"a row has {longest:,} tokens; TRL's default max_length would cut it to {args.max_length:,}. "
            "Pass max_length=None to cut nothing, or another number to cut there."
        )


def _in_trls_columns(dataset: Any, sides: dict[str, str], tokenizer: Any, args: Any, keep: str = "") -> Any:
    _refuse_what_trl_ignores(dataset, sides)
    _refuse_unasked_cuts(dataset, sides, args)
    others = [name for name in dataset.column_names if name != keep]

    def convert(batch: Any) -> Any:
        columns = {
            name: pa.array(rows, pa.list_(pa.int32()))
            for name, rows in _split_rows(batch, sides, tokenizer).items()
        }
        return pa.table({**columns, **({keep: batch[keep].cast(pa.bool_())} if keep else {})})

    converted = dataset.with_format("arrow").map(
        convert, batched=True, remove_columns=others, keep_in_memory=True
    )
    return converted.with_format(None)


def _without_rows_cut_to_prompt(dataset: Any, args: Any) -> Any:
    if args.max_length is None or getattr(args, "truncation_mode", "keep_start") != "keep_start":
        return dataset
    limit = args.max_length
    return dataset.filter(lambda prompt: len(prompt) < limit, input_columns="prompt_ids")


def _columns_of(dataset: Any) -> set[str]:
    return set(getattr(dataset, "column_names", None) or ())


class _TakesOurRows:
    """Raw records go to TRL as they would without it."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        given = inspect.signature(super().__init__).bind(*arguments, **options)
        data = {name: value for name, value in given.arguments.items() if name.endswith("_dataset")}
        given.arguments.update({name: _as_datasets(each) for name, each in data.items()})
        super().__init__(*given.args, **given.kwargs)
        for each in data.values():
            _check_vocabulary(each, self.processing_class)  # type: ignore[attr-defined]

    def evaluate(self, eval_dataset: Any = None, *arguments: Any, **options: Any) -> Any:
        _check_vocabulary(eval_dataset, self.processing_class)  # type: ignore[attr-defined]
        return super().evaluate(_as_datasets(eval_dataset), *arguments, **options)  # type: ignore[misc]

    # TRL makes its collator, and may use it, before its constructor returns.
    @property
    def data_collator(self) -> Any:
        return self._collator

    @data_collator.setter
    def data_collator(self, collator: Any) -> None:
        self._collator = functools.partial(_collate, collator)


class DPOTrainer(_TakesOurRows, trl.DPOTrainer):  # type: ignore[misc]
    """TRL's `DPOTrainer`, with its arguments. It also takes `--pairs` datasets, or their exports."""

    def _prepare_dataset(self, dataset: Any, processing_class: Any, args: Any, dataset_name: str) -> Any:
        columns = _columns_of(dataset)
        if "chosen_input_ids" in columns and "rejected_labels" in columns:
            sides = {"chosen_": "chosen_ids", "rejected_": "rejected_ids"}
            return _without_rows_cut_to_prompt(_in_trls_columns(dataset, sides, processing_class, args), args)
        if "input_ids" in columns and "chosen" not in columns:
            raise ValueError(
                "DPO needs both sides of each pair: build the dataset with pairs=True, or --pairs"
            )
        return super()._prepare_dataset(dataset, processing_class, args, dataset_name)


class KTOTrainer(_TakesOurRows, trl.KTOTrainer):  # type: ignore[misc]
    """TRL's `KTOTrainer`, with its arguments. It also takes datasets built with `--unpaired` or `--pairs`."""

    def _prepare_dataset(self, dataset: Any, processing_class: Any, args: Any, dataset_name: str) -> Any:
        columns = _columns_of(dataset)
        if "chosen_input_ids" in columns and "rejected_labels" in columns:
            pairs = _in_trls_columns(
                dataset, {"chosen_": "chosen", "rejected_": "rejected"}, processing_class, args
            )
            dataset = trl.unpair_preference_dataset(pairs.rename_column("prompt_ids", "prompt"))
            dataset = dataset.rename_columns({"prompt": "prompt_ids", "completion": "completion_ids"})
        elif columns >= {"input_ids", "labels", "label"}:
            dataset = _in_trls_columns(dataset, {"": "completion_ids"}, processing_class, args, keep="label")
        elif "input_ids" in columns and not columns & {"completion", "chosen"}:
            raise ValueError(
                "KTO needs a label for each row: build the dataset with unpaired=True, or --unpaired"
            )
        else:
            return super()._prepare_dataset(dataset, processing_class, args, dataset_name)
        dataset = _without_rows_cut_to_prompt(dataset, args)
        # TRL then reads in order, since a row's mismatched completion must come from its own batch.
        if dataset_name == "train":
            dataset = dataset.shuffle(seed=args.seed)
        if not self.calculate_KL:
            return dataset
        size = args.per_device_train_batch_size
        return dataset.map(_mismatched, input_columns="completion_ids", batched=True, batch_size=size)


def _mismatched(completions: list[list[int]]) -> dict[str, list[list[int]]]:
    return {"KL_completion_ids": completions[-1:] + completions[:-1]}
