"""The Loader's lines as a map-style dataset."""

import operator
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from tokenmill import _core
from tokenmill._arguments import choice, count
from tokenmill._loader.batches import Size, with_boolean_masks, wrapper
from tokenmill._loader.options import (
    engine_arguments,
    is_remote,
    keyed_by_dataset,
    open_mix,
    traffic_report,
    with_dataset_names,
)
from tokenmill._loader.read_ahead import ReadAhead
from tokenmill._loader.shared_epoch import SharedEpoch
from tokenmill._unpickling import opened_or_unusable

_MAX_TRIES = 1024
_LINE_KEYS = ("attention_mask", "position_ids", "segment_ids")
# These describe a whole batch, so `collate` makes them. `use_cache` stays in the items, where any other
# collator makes of it what a model refuses; without it, rows would attend to each other unnoticed.
_BATCH_KEYS = (
    "seq_idx",
    "cu_seqlens",
    "cu_seq_lens_q",
    "cu_seq_lens_k",
    "max_seqlen",
    "max_length_q",
    "max_length_k",
)


class Sequences:
    """A map-style dataset of fixed-length, packed or padded sequences, for trainers that want one.

    Give it to transformers' Trainer, accelerate or torch's DataLoader, with `collate` as the collator. They
    shuffle, shard and resume it by their own means. Item i is sequence i of a `Loader` with the same options,
    as a dict of NumPy arrays. It follows the epochs of Trainer and accelerate by itself; in a loop of your
    own, call `set_epoch`.

    Args:
        shuffle: By default the padded rows of one dataset keep their order, so that predictions line up with
            them. All else is shuffled.
        format: Whether `collate` makes "torch" tensors or "numpy" arrays.

    The other arguments are those of `Loader`. See docs/training.md.
    """

    def __init__(
        self,
        data: Any,
        length: int | None = 2048,
        layout: Literal["windows", "padded", "packed"] | None = None,
        *,
        shuffle: bool | Literal["blocks"] | None = None,
        seed: int = 0,
        format: Literal["numpy", "torch"] = "torch",
        padding: Literal["max_length", "longest"] | None = None,
        overflow: Literal["split", "cut", "drop", "crop"] | Mapping[Any, str] | None = None,
        weight_by: Literal["tokens", "rows"] | None = None,
        pad_id: int | None = None,
        labels: Literal["aligned", "next", "none"] = "aligned",
        columns: str | Sequence[str] | None = None,
        isolate_rows: bool = False,
        keep_ends: bool | None = None,
        noise: Literal["mlm", "diffusion"] | None = None,
        mlm_probability: float = 0.15,
        mask_replace_prob: float = 0.8,
        random_replace_prob: float = 0.1,
        random_tokens: Sequence[str] | None = None,
        diffusion_steps: int = 500,
        diffusion_weight: Literal["linear", "constant"] = "linear",
        drop_last: bool | None = None,
        training: bool | None = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name not in ("self", "data")}
        self._mix = open_mix(data)
        self._arguments = arguments | {"overflow": keyed_by_dataset(overflow, data, self._mix)}
        self._format = choice("format", format, ("numpy", "torch"))
        self._is_training = (shuffle is None or bool(shuffle)) if training is None else training
        self._core = _core.Sequences(*engine_arguments(self._mix, self._arguments))
        self._is_padded = self._core.layout == _core.BatchLayout.padded
        if shuffle is None and self._is_padded and len(self._mix) == 1:
            self._arguments |= {"shuffle": False, "training": self._is_training}
            self._core = _core.Sequences(*engine_arguments(self._mix, self._arguments))
        self._read_ahead = ReadAhead(self._core, len(self._core)) if is_remote(self._mix) else None
        # A causal model shifts aligned labels, which leaves the first one out.
        self._first_target = int(labels == "aligned" and noise is None)
        # Where every epoch has the same rows, each keeps its number, as a sampler that groups them expects.
        choices = overflow.values() if isinstance(overflow, Mapping) else [overflow]
        has_same_rows = self._is_padded and len(self._mix) == 1 and noise is None and "crop" not in choices
        self._epoch = SharedEpoch() if self._is_training and not has_same_rows else None
        self._ignored_by_trainer = {
            name for dataset, _ in self._mix for name in _core.columns_that_trl_ignores(dataset._stored)
        }
        self._line_keys = {*self._core.token_columns(), *_LINE_KEYS}
        self._text_keys = set(self._core.text_columns())
        self._slot_masks = self._mix[0][0]._stored.slot_masks
        if noise == "diffusion":
            self._line_keys |= {"timesteps", "loss_weight"}

    def __len__(self) -> int:
        self._follow_trainer()
        return len(self._core)

    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]:
        number = self._number(index)
        with self._fetching([number]):
            return self._item(number)

    def __getitems__(self, indices: Sequence[SupportsIndex]) -> list[dict[str, Any]]:
        """How torch's DataLoader asks for a batch's items, so that remote ones are fetched side by side."""
        self._follow_trainer()
        with self._fetching(list(map(self._number, indices))):
            return [self[index] for index in indices]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<tokenmill.Sequences: {len(self):,} lines, {self._core.layout.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._mix, self._arguments, self._epoch)

    def set_epoch(self, epoch: int) -> None:
        """Serves that epoch of the Loader: a mix goes on through its datasets, and crops and masks are new.

        Call it before each epoch, as for a DistributedSampler. Data that is not for training stays the same.
        """
        number = count("epoch", epoch, 32)
        if self._epoch:
            self._epoch.set(number)

    def collate(self, items: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Makes a batch of `items`, as a Loader would. It refuses those that have lost weights or media."""
        self._check_nothing_was_removed(items[0])
        if self._core.isolates_rows:
            items = [{name: value for name, value in item.items() if name != "use_cache"} for item in items]
        if self._is_training and not any(map(self._trains, items)):
            items = [*items[:-1], self._substitute_for(items[-1])]
        batch = {name: self._join(name, [item[name] for item in items]) for name in items[0]}
        if self._core.isolates_rows:
            if "position_ids" not in batch:
                raise ValueError(
                    "the items lack position_ids, which keep packed rows apart. Trainer removes them for a "
                    'model that takes none\n  Use layout="padded" for such a model, and one layout for '
                    "training and evaluation."
                )
            batch |= boundaries_of(batch["position_ids"])
        return in_format(batch, self._format)

    def report(self, epoch: int = 0, *, tokens: bool = True) -> dict[str, Any]:
        """Accounts for every token of one of its epochs, and for remote reads, as `Loader.report` does."""
        traffic = traffic_report(self._mix, self._read_ahead.waited_seconds if self._read_ahead else 0)
        return (
            with_dataset_names(self._core.report(count("epoch", epoch)), self._mix) if tokens else {}
        ) | traffic

    def _follow_trainer(self) -> None:
        if self._epoch:
            self._epoch.follow_accelerate(self)

    def _check_nothing_was_removed(self, item: Mapping[str, Any]) -> None:
        """Trainer removes what the model does not take, and would train without the weights or the media."""
        if self._ignored_by_trainer - item.keys():
            self._ignored_by_trainer &= self[0].keys()  # `columns` may have left them out.
        if removed := sorted(self._ignored_by_trainer - item.keys()):
            raise ValueError(
                f"the items lack {' and '.join(removed)}, and Trainer would train without it\n"
                "  Pass remove_unused_columns=False. Apply weights in compute_loss, and load media with "
                "tokenmill.chat.MediaCollator. To do without, leave it out of `columns`."
            )

    def _fetching(self, numbers: list[int]) -> AbstractContextManager[None]:
        return self._read_ahead.serving(numbers) if self._read_ahead and numbers else nullcontext()

    def _number(self, index: SupportsIndex) -> int:
        if isinstance(index, slice | str):
            raise TypeError("Sequences is indexed by one number, as in sequences[0]['input_ids']")
        number, size = operator.index(index), len(self._core)
        if not -size <= number < size:
            raise IndexError(f"no sequence {number} among {size:,}")
        return number % size + size * (self._epoch.get() if self._epoch else 0)

    def _item(self, number: int) -> dict[str, Any]:
        batch = self._core.get(*divmod(number, len(self._core)))
        return {
            name: values[0] if self._has_one_in_each_line(name) else values
            for name, values in with_boolean_masks(batch, self._slot_masks).items()
            if name not in _BATCH_KEYS or not self._core.isolates_rows
        }

    def _trains(self, item: Mapping[str, Any]) -> bool:
        if "labels" not in self._line_keys or "labels" not in item:
            return True
        return bool((np.asarray(item["labels"])[self._first_target :] != -100).any())

    def _substitute_for(self, item: Mapping[str, Any]) -> Mapping[str, Any]:
        """A line that trains. It depends on the item alone, so that a resumed run makes the same choice."""
        first = zlib.crc32(np.asarray(item.get("input_ids", 0)).tobytes())
        for attempt in range(min(len(self), _MAX_TRIES)):
            other = self[(first + attempt) % len(self)]
            if self._trains(other) and item.keys() <= other.keys():
                return {name: other[name] for name in item}
        return item

    def _has_one_in_each_line(self, name: str) -> bool:
        return self._is_padded or name in self._line_keys

    def _join(self, name: str, values: list[Any]) -> Any:
        is_in_lines = self._has_one_in_each_line(name)
        if name in self._text_keys:
            return values if is_in_lines else [value for line in values for value in line]
        arrays = [np.asarray(value)[None] if is_in_lines else np.asarray(value) for value in values]
        if arrays[0].ndim == 2 and (width := max(array.shape[1] for array in arrays)):
            pad = self._core.pad_id if name.endswith("input_ids") else -100 if name.endswith("labels") else 0
            arrays = [
                array
                if array.shape[1] == width
                else np.pad(array, [(0, 0), (0, width - array.shape[1])], constant_values=pad)
                for array in arrays
            ]
        return np.concatenate(arrays)


def boundaries_of(position_ids: NDArray[np.int64]) -> dict[str, Any]:
    """What tells a model where packed rows start, under the Loader's names."""
    is_start = position_ids.ravel() == 0
    starts = np.append(np.flatnonzero(is_start), is_start.size).astype(np.int32)
    longest = np.diff(starts).max()
    return {
        "seq_idx": (np.cumsum(is_start, dtype=np.int32) - 1).reshape(position_ids.shape),
        **{name: starts.copy() for name in ("cu_seqlens", "cu_seq_lens_q", "cu_seq_lens_k")},
        "max_seqlen": Size(longest),
        **{name: np.array(longest, np.int64) for name in ("max_length_q", "max_length_k")},
        "use_cache": np.array(False),
    }


def in_format(batch: dict[str, Any], format: str) -> dict[str, Any]:
    wrap = wrapper(format, pin_memory=False)
    return {
        name: wrap(value) if wrap and isinstance(value, np.ndarray) else value
        for name, value in batch.items()
    }


def _reopen(mix: list[tuple[Any, float]], arguments: dict[str, Any], epoch: SharedEpoch | None) -> Any:
    def opener() -> Sequences:
        sequences = Sequences(dict(mix), **arguments)
        sequences._epoch = epoch
        return sequences

    return opened_or_unusable(opener)
